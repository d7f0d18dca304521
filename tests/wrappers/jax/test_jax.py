"""The JAX wrapper against NumPy, on seeded random inputs."""

import functools
import itertools

import jax
import numpy as np
import pytest
import ragged3d_jax as r3
from numpy.testing import assert_allclose, assert_array_equal

RANGE = (0, 0, 0, 1, 1, 1)


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def device(request):
    if request.param == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("there is no GPU")
    with jax.default_device(jax.devices(request.param)[0]):
        yield


@pytest.fixture(params=[np.float32, np.float64])
def real(request):
    random = np.random.default_rng(0)
    with jax.enable_x64(request.param == np.float64):
        yield lambda *shape: random.random(shape, request.param)


def all_distances(points, queries, metric="l2"):
    offsets = np.abs(queries[..., None, :] - points[..., None, :, :])
    return {"l1": offsets.sum(-1), "l2": np.square(offsets).sum(-1), "linf": offsets.max(-1)}[metric]


@pytest.mark.parametrize("metric", ["l1", "l2", "linf"])
@pytest.mark.parametrize("rows", [30, 9000])
def test_knn_under_jit_and_vmap(real, metric, rows):
    points, queries = real(2, rows, 3), real(2, 300, 3)
    distances = all_distances(points, queries, metric)
    search = functools.partial(r3.knn, k=4, metric=metric)
    for function in (search, jax.jit(search), jax.jit(jax.vmap(search))):
        found = function(points, queries)
        assert_array_equal(found.indices, distances.argsort(stable=True)[..., :4])
        assert_allclose(found.distances, np.sort(distances)[..., :4], rtol=1e-6)
    assert_array_equal(
        jax.vmap(search, (None, 0))(points[0], queries).indices[0], search(points[0], queries[0]).indices
    )


def test_padding_and_the_maximum_radius_leave_neighbours_out(real):
    points = real(20, 2)
    points[15:] = np.nan
    found = jax.jit(lambda cloud: r3.knn(cloud, cloud, 3, max_radius=0.2))(points)
    distances = all_distances(points, points)
    assert_array_equal(found.indices, np.where(np.sort(distances) <= 0.04, distances.argsort(), -1)[:, :3])


@pytest.mark.parametrize("capacity", [0, 50, 4000])
def test_radius_search_holds_what_fits_and_says_what_it_needs(real, capacity):
    points, queries = real(2, 200, 3), real(2, 30, 3)
    distances = all_distances(points, queries).reshape(60, 200)
    lists = [row.argsort()[: (row <= 0.09).sum()] + query // 30 * 200 for query, row in enumerate(distances)]
    search = functools.partial(r3.radius_search, radius=0.3, capacity=capacity, sort=True)
    found = jax.jit(search)(points, queries)
    assert_array_equal(found.indices, np.concatenate([*lists, np.full(capacity, -1)])[:capacity])
    assert_allclose(
        found.distances,
        np.concatenate([*(np.sort(row[row <= 0.09]) for row in distances), np.full(capacity, np.inf)])[:capacity],
        rtol=1e-6,
    )
    assert_array_equal(found.row_splits, np.cumsum([0, *map(len, lists)]).clip(max=capacity))
    assert found.needed == jax.vmap(search)(points, queries).needed.sum() == sum(map(len, lists))


def test_hard_voxelize_keeps_the_first_voxels_and_points(real):
    points = real(2, 300, 4) * 1.2
    points[1, 20:] = np.nan
    voxels = jax.jit(lambda cloud: r3.hard_voxelize(cloud, (0.25, 0.25, 0.5), RANGE, 3, 25))(points)
    features, coords, counts, splits = np.zeros((50, 3, 4)), np.full((50, 3), -1), np.zeros(50), [0]
    for cloud in points:
        members = {}
        for point in cloud[(cloud[:, :3] < 1).all(1)]:
            members.setdefault(tuple(point[2::-1] // (0.5, 0.25, 0.25)), []).append(point)
        for row, (cell, own) in enumerate(itertools.islice(members.items(), 25), splits[-1]):
            features[row, : len(own[:3])], coords[row], counts[row] = own[:3], cell, len(own[:3])
        splits.append(row + 1)
    for actual, expected in zip(voxels, (features, coords, counts, splits), strict=True):
        assert_array_equal(actual, expected)


def test_a_gradient_goes_through_the_indices_and_never_silently_past_the_search(real):
    points, queries = real(10, 3), real(4, 3)

    def chamfer(moving):
        return ((moving - points[all_distances(points, queries).argmin(1)]) ** 2).sum()

    def searched(moving):
        return (
            (moving - jax.numpy.asarray(points)[r3.knn(points, jax.lax.stop_gradient(moving), 1).indices[:, 0]]) ** 2
        ).sum()

    assert_allclose(jax.jit(jax.grad(searched))(queries), jax.grad(chamfer)(queries), rtol=1e-6)
    with pytest.raises(ValueError, match="cannot be differentiated"):
        jax.grad(lambda moving: r3.knn(points, moving, 1).distances.sum())(queries)


def test_empty_clouds_have_no_neighbours_and_no_voxels(real):
    assert_array_equal(r3.knn(real(0, 3), real(2, 3), 1).indices, [[-1], [-1]])
    assert_array_equal(r3.radius_search(real(2, 3), real(0, 3), 1, 2).indices, [-1, -1])
    assert_array_equal(r3.hard_voxelize(real(0, 3), (1, 1, 1), RANGE, 1, 2).counts, [0, 0])


@pytest.mark.parametrize(
    ("name", "wrong_call"),
    [
        ("points", lambda x: r3.knn(x.astype(np.float16), x, 1)),
        ("points", lambda x: r3.knn(np.tile(x, 2), x, 1)),
        ("queries", lambda x: r3.knn(x, x[None], 1)),
        ("queries", lambda x: r3.knn(x, x[:, :2], 1)),
        ("k", lambda x: r3.knn(x, x, -1)),
        ("metric", lambda x: r3.knn(x, x, 1, metric="cosine")),
        ("radius", lambda x: r3.radius_search(x, x, 0, 1)),
        ("points", lambda x: r3.hard_voxelize(x[:, :2], (1, 1, 1), RANGE, 1, 1)),
        ("point_range", lambda x: r3.hard_voxelize(x, (1, 1, 1), RANGE[:4], 1, 1)),
        ("size", lambda x: r3.hard_voxelize(x, (1, 0, 1), RANGE, 1, 1)),
    ],
)
def test_a_wrong_argument_is_named(name, wrong_call):
    with pytest.raises((TypeError, ValueError, jax.errors.JaxRuntimeError), match=f"{name}: "):
        jax.block_until_ready(wrong_call(np.zeros((5, 3), np.float32)))
