"""A wrong argument raises an error that begins with its name, and zero is a valid size."""

import pytest
import ragged3d_torch as r3
from cases import CASES, RANGE, arguments_of, inputs_on, with_gradients


def layer(x, **changes):
    given = {"features": x["features"], "filters": x["filters"]} | changes
    return r3.sparse_conv(r3.KernelMap.submanifold(x["coords"]), **given)


def on_edges(x, function, **importances):
    return function(r3.Edges(x["listed"], x["splits"], x["taps"], **importances), x["features"], x["edge_filters"])


WRONG = [
    (TypeError, "points", lambda x: r3.knn(x["points"].half(), x["queries"], 1)),
    (TypeError, "queries", lambda x: r3.knn(x["points"], x["queries"].double(), 1)),
    (TypeError, "points_splits", lambda x: r3.knn(x["points"], x["points"], 1, points_splits=x["splits"].int())),
    (TypeError, "indices", lambda x: r3.group(x["features"], x["weights"])),
    (TypeError, "weights", lambda x: r3.three_interpolate(x["features"], x["neighbors"], x["weights"].double())),
    (TypeError, "features", lambda x: r3.voxel_pool(x["neighbors"], x["owners"], 5, "sum")),
    (TypeError, "coords", lambda x: r3.KernelMap.submanifold(x["coords"].long())),
    (TypeError, "filters", lambda x: layer(x, filters=x["filters"].double())),
    (
        TypeError,
        "taps",
        lambda x: r3.sparse_conv(r3.Edges(x["listed"], x["splits"], x["importance"]), x["features"], x["edge_filters"]),
    ),
    (ValueError, "points", lambda x: r3.knn(x["points"].repeat(1, 2), x["queries"], 1)),
    (ValueError, "points", lambda x: r3.knn(x["points"][0], x["queries"], 1)),
    (ValueError, "points", lambda x: r3.farthest_point_sample(x["clouds"], 1, splits=x["splits"])),
    (ValueError, "queries", lambda x: r3.knn(x["clouds"], x["queries"], 1)),
    (ValueError, "queries", lambda x: r3.knn(x["points"], x["queries"], 1, points_splits=x["splits"])),
    (ValueError, "k", lambda x: r3.knn(x["points"], x["queries"], -1)),
    (ValueError, "metric", lambda x: r3.knn(x["points"], x["queries"], 1, metric="cosine")),
    (ValueError, "exclude_self", lambda x: r3.knn(x["points"], x["queries"], 1, exclude_self=True)),
    (ValueError, "radius", lambda x: r3.radius_search(x["points"], x["points"], x["radii"])),
    (ValueError, "radius", lambda x: r3.ball_query(x["points"], x["queries"], 0.0, 1)),
    (ValueError, "voxel_size", lambda x: r3.voxelize(x["points"], (1, 1, 1, 1))),
    (ValueError, "voxel_size", lambda x: r3.voxelize(x["points"], 0.0)),
    (ValueError, "point_range", lambda x: r3.voxelize(x["points"], 1.0, (0, 1))),
    (ValueError, "point_range", lambda x: r3.voxelize(x["points"], 1.0, (1, 1, 1, 0, 0, 0))),
    (ValueError, "max_voxels", lambda x: r3.hard_voxelize(x["points"], 1.0, RANGE, 2, capacity=3)),
    (ValueError, "features", lambda x: r3.voxelize_mean(x["points"], 1.0, features=x["queries"])),
    (ValueError, "features", lambda x: r3.voxelize_mean(x["points"], 1.0, features=x["queries"].requires_grad_())),
    (ValueError, "row_splits", lambda x: r3.segment_reduce(x["features"], x["splits"][:0], "sum")),
    (ValueError, "reduction", lambda x: r3.segment_reduce(x["features"], x["splits"], "min")),
    (ValueError, "indices", lambda x: r3.group(x["planes"], x["neighbors"])),
    (ValueError, "weights", lambda x: r3.three_interpolate(x["features"], x["neighbors"], x["weights"].T)),
    (ValueError, "kernel", lambda x: r3.KernelMap.submanifold(x["coords"], 2)),
    (ValueError, "kernel", lambda x: r3.KernelMap.submanifold(x["coords"], (3, 3))),
    (ValueError, "coords", lambda x: r3.KernelMap.submanifold(x["coords"].repeat(1, 2)[:, :4])),
    (ValueError, "features", lambda x: layer(x, features=x["features"][1:])),
    (ValueError, "filters", lambda x: layer(x, filters=x["filters"][:1])),
    (ValueError, "bias", lambda x: layer(x, bias=x["radii"])),
    (ValueError, "bias", lambda x: layer(x, bias=x["bias"][:0])),
    (ValueError, "residual", lambda x: layer(x, residual=x["points"])),
    (
        ValueError,
        "x",
        lambda x: r3.nn.SparseConvTranspose(2, 2, 2)(r3.nn.SparseTensor(x["features"], r3.nn.Sites(x["coords"]))),
    ),
    (
        ValueError,
        "x",
        lambda x: r3.nn.SparseConvTranspose(2, 2, 3, 2)(
            r3.nn.SparseConv(2, 2, 3, 2, 1).to(x["coords"].device)(
                r3.nn.SparseTensor(x["features"], r3.nn.Sites(x["coords"]))
            )
        ),
    ),
    (ValueError, "links", lambda x: on_edges(x, r3.sparse_conv, input_row_splits=x["splits"])),
    (ValueError, "links", lambda x: on_edges(x, r3.sparse_conv_transpose, input_importance=x["importance"])),
    (ValueError, "batch", lambda x: r3.splits_of(x["owners"], 5)),
]


@pytest.mark.parametrize(("kind", "name", "wrong_call"), WRONG)
def test_a_wrong_argument_is_named(device, kind, name, wrong_call):
    with pytest.raises(kind, match=f"^{name}: "):
        wrong_call(inputs_on(device))


@pytest.mark.parametrize("case", CASES)
def test_any_tensor_on_another_device_is_refused(gpu, case):
    arguments = arguments_of(case, inputs_on(gpu))
    for name in arguments if len(arguments) > 1 else ():
        with pytest.raises(ValueError, match=r"^\w+: it is on "):
            CASES[case](**arguments | {name: arguments[name].cpu()})


@pytest.mark.parametrize(
    ("complaint", "bad_call"),
    [
        ("row splits must start at 0", lambda x: r3.knn(x["points"], x["points"], 1, points_splits=x["splits"] + 1)),
        ("indices: an index is out of range", lambda x: r3.group(x["features"], x["neighbors"] + 24)),
        ("duplicate", lambda x: r3.KernelMap.submanifold(x["coords"] // 2)),
        ("capacity is too small", lambda x: r3.radius_search(x["points"], x["points"], 0.5, capacity=3)),
    ],
)
def test_bad_data_is_reported_once_by_the_next_call_at_the_latest(device, complaint, bad_call):
    x = inputs_on(device)
    with pytest.raises(ValueError, match=complaint):
        bad_call(x)
        x["points"].cpu()
        r3.group(x["features"], x["neighbors"])
    with pytest.raises(ValueError, match=complaint):
        bad_call(x)
        r3.check(device)
    r3.check(device)


@pytest.mark.parametrize("case", CASES)
def test_empty_inputs_give_results_and_gradients(device, case):
    kept = ("filters", "edge_filters", "bias")
    inputs = {
        name: of if name in kept else 0 * of if "splits" in name else of[:0] for name, of in inputs_on(device).items()
    }
    arguments = arguments_of(case, inputs, with_grad=True)
    assert not any(result.isnan().any() for result in with_gradients(CASES[case](**arguments), arguments))
