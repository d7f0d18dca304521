"""The TensorFlow wrapper against NumPy, on seeded random inputs."""

import numpy as np
import pytest
import ragged3d_tensorflow as r3
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(params=["CPU", "GPU"], autouse=True)
def device(request):
    if not tf.config.list_physical_devices(request.param):
        pytest.skip("there is no GPU")
    tf.config.set_soft_device_placement(False)
    with tf.device(request.param):
        yield


@pytest.fixture(params=[np.float32, np.float64])
def real(request):
    random = np.random.default_rng(0)
    return lambda *shape: random.random(shape, request.param)


eager_and_graph = pytest.mark.parametrize("mode", [lambda function: function, tf.function], ids=["eager", "graph"])


def squared_distances(points, queries):
    return np.square(queries[..., None, :] - points[..., None, :, :]).sum(-1)


@eager_and_graph
@pytest.mark.parametrize("rows", [30, 9000])
def test_interpolation_from_the_three_nearest(real, mode, rows):
    known, unknown, features, weights = real(2, rows, 3), real(2, 300, 3), real(2, rows, 5), real(2, 300, 3)
    distances = squared_distances(known, unknown)
    nearest = mode(r3.three_nn)(known, unknown)
    assert_array_equal(nearest.indices, distances.argsort(stable=True)[..., :3])
    assert_allclose(nearest.distances, np.sort(distances)[..., :3], rtol=1e-6)
    expected = (features[np.arange(2)[:, None, None], nearest.indices] * weights[..., None]).sum(2)
    assert_allclose(mode(r3.three_interpolate)(features, nearest.indices, weights), expected, rtol=1e-5)


@eager_and_graph
def test_the_registered_gradient_is_the_numerical_one(mode):
    random = np.random.default_rng(1)
    indices = tf.constant(random.integers(-1, 4, (2, 5, 3)))
    function = mode(lambda features, weights: r3.three_interpolate(features, indices, weights))
    ours, numerical = tf.test.compute_gradient(function, [random.random((2, 4, 2)), random.random((2, 5, 3))])
    for actual, expected in zip(ours, numerical, strict=True):
        assert_allclose(actual, expected, atol=1e-9)


@eager_and_graph
def test_radius_search_stays_within_batch_items(real, mode):
    points, queries = real(300, 3), real(20, 3)
    splits = {"points_splits": np.array([0, 100, 100, 300]), "queries_splits": np.array([0, 5, 8, 20])}
    items = [np.repeat(range(3), np.diff(own)) for own in splits.values()]
    for given, allowed in (({}, True), (splits, items[1][:, None] == items[0])):
        distances = np.where(allowed, squared_distances(points, queries), np.inf)
        found = mode(r3.radius_search)(points, queries, 0.25, sort=True, **given)
        assert found.indices.to_list() == [row.argsort()[: (row <= 0.0625).sum()].tolist() for row in distances]
        assert_allclose(found.distances.values, np.sort(distances)[np.sort(distances) <= 0.0625], rtol=1e-6)


def test_radius_options_and_empty_results():
    points = np.array([[0, 0], [1, 1], [0, 1.5]])
    for metric, expected in {"l1": [[2], [2], [0, 1]], "linf": [[1, 2], [2, 0], [1, 0]]}.items():
        found = r3.radius_search(points, points, 1.5, metric=metric, ignore_query_point=True)
        assert list(map(sorted, found.indices.to_list())) == list(map(sorted, expected))
    assert r3.radius_search(points[:0], points, 1.0).indices.to_list() == [[], [], []]


def test_a_graph_knows_the_shapes():
    cloud = tf.TensorSpec((2, None, 3))

    def network(points):
        nearest = r3.three_nn(points, points)
        return r3.three_interpolate(tf.tile(points, (1, 1, 2)), *nearest), r3.radius_search(
            points[0], points[:, 0], 1.0
        ).indices

    interpolated, lists = tf.function(network).get_concrete_function(cloud).structured_outputs
    assert (interpolated.shape.as_list(), lists.shape.as_list()) == ([2, None, 6], [2, None])


@pytest.mark.parametrize(
    ("name", "wrong_call"),
    [
        ("known", lambda x: r3.three_nn(x[0], x)),
        ("queries", lambda x: r3.three_nn(x, x[:1])),
        ("indices", lambda x: r3.three_interpolate(x, np.zeros((1, 4, 3), np.int64), x)),
        ("weights", lambda x: r3.three_interpolate(x, np.zeros((2, 3, 4), np.int64), x)),
        ("points", lambda x: r3.radius_search(x, x[0], 1.0)),
        ("radius", lambda x: r3.radius_search(x[0], x[0], -1.0)),
        ("points", lambda x: r3.radius_search(x[0], x[0], 1.0, points_splits=np.array([0, 9]))),
    ],
)
def test_a_wrong_argument_is_named(name, wrong_call):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"{name}: "):
        wrong_call(np.zeros((2, 4, 3), np.float32))
