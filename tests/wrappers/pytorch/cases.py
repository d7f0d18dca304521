"""A call of every operator in each of its forms, for the tests that hold for all of them."""

import inspect

import ragged3d_torch as r3
import torch

RANGE = (0, 0, 0, 1, 1, 1)
HALVING = r3.Geometry(3, 2, 1)


def inputs_on(device, dtype=torch.float32, seed=0):
    """The same values on every device. Both ragged batches have an empty item, and rows past their last split."""
    random = torch.Generator().manual_seed(seed)

    def real(*shape):
        return torch.rand(shape, generator=random, dtype=torch.float64).to(dtype)

    def whole(low, high, *shape):
        return torch.randint(low, high, shape, generator=random)

    cells = torch.randperm(64, generator=random)[:24]
    made = {
        "points": real(24, 3),
        "splits": torch.tensor([0, 9, 9, 22]),
        "queries": real(7, 3),
        "query_splits": torch.tensor([0, 2, 3, 6]),
        "radii": real(7) + 0.1,
        "clouds": real(2, 12, 3),
        "centres": real(2, 4, 3),
        "features": real(24, 2),
        "planes": real(2, 3, 5),
        "neighbors": whole(-1, 24, 7, 3),
        "weights": real(7, 3),
        "dense_neighbors": whole(-1, 3, 2, 4, 3),
        "dense_weights": real(2, 4, 3),
        "listed": whole(-1, 24, 24),
        "owners": whole(-1, 5, 24),
        "taps": whole(0, 4, 24).to(torch.uint8),
        "importance": real(24),
        "coords": torch.stack(torch.unravel_index(cells, (4, 4, 4)), 1).int(),
        "filters": real(3, 3, 3, 2, 2),
        "edge_filters": real(4, 2, 3),
        "bias": real(2),
        "residual": real(24, 2),
    }
    return {name: tensor.to(device) for name, tensor in made.items()}


def there_and_back(coords, splits, features, filters, bias, capacity):
    coarse = r3.conv_sites(coords, HALVING, (4, 4, 4), splits=splits, capacity=capacity)
    links = r3.KernelMap.between(coords, coarse.coords, HALVING, input_splits=splits, output_splits=coarse.row_splits)
    return r3.sparse_conv_transpose(links, r3.sparse_conv(links, features, filters, bias), filters, bias)


# The parameters' names choose the inputs.
FIXED_SHAPE = {
    "knn": lambda points, queries, splits, query_splits: r3.knn(
        points, queries, 3, points_splits=splits, queries_splits=query_splits
    ),
    "knn_dense": lambda clouds, centres: r3.knn(clouds, centres, 2, metric="l1", max_radius=0.8),
    "knn_indexed": lambda points, splits: r3.knn(
        r3.SpatialIndex(points, splits), points, 2, metric="linf", exclude_self=True
    ),
    "three_nn": lambda clouds, centres: r3.inverse_distance_weights(*r3.three_nn(centres, clouds)),
    "radius_bounded": lambda points, queries, radii: r3.radius_search(points, queries, radii, sort=True, capacity=170),
    "ball_query": lambda clouds, centres: r3.ball_query(clouds, centres, 0.5, 4, pad_with_first=True),
    "invert": lambda listed, splits, features: r3.invert_neighbors(listed, splits, 24, attributes=features),
    "invert_plain": lambda listed, splits: r3.invert_neighbors(listed, splits, 24),
    "dynamic_voxelize": lambda clouds: r3.dynamic_voxelize(clouds, 0.25, RANGE),
    "voxelize_bounded": lambda points, splits: r3.voxelize(points, 0.5, splits=splits, capacity=20),
    "hard_bounded": lambda clouds: r3.hard_voxelize(clouds, 0.5, RANGE, 2, 5, capacity=12),
    "subsample_bounded": lambda points, features: r3.grid_subsample(
        points, (0.5, 0.5), features=features, reduction="max", capacity=6
    ),
    "mean_bounded": lambda points, splits: r3.voxelize_mean(points, 0.5, RANGE, 2, splits=splits, capacity=20),
    "segment_sum": lambda features, splits: r3.segment_reduce(features, splits, "sum"),
    "segment_mean": lambda features, splits, listed: r3.segment_reduce(features, splits, "mean", rows=listed),
    "vectors": lambda weights, splits, listed, owners: (
        r3.segment_reduce(values := r3.gather(weights.flatten(), listed // 2), None, "max"),
        r3.voxel_pool(values, owners, 6, "sum"),
        r3.ragged_to_dense(values, splits, 2),
        r3.invert_neighbors(listed, splits, 24, attributes=values).attributes,
    ),
    "voxel_pool": lambda features, owners: r3.voxel_pool(features, owners, 6, "max"),
    "to_dense": lambda features, splits, listed: r3.ragged_to_dense(features, splits, 10, rows=listed, fill=7),
    "sample": lambda points, splits: r3.farthest_point_sample(points, 4, splits=splits),
    "sample_counts": lambda points, splits, query_splits: r3.farthest_point_sample(
        points, 7, splits=splits, sample_splits=query_splits
    ),
    "group": lambda features, neighbors: r3.group(features, neighbors),
    "group_planes": lambda planes, dense_neighbors: r3.group(planes, dense_neighbors),
    "gather_dense": lambda planes, dense_neighbors: r3.gather(planes, dense_neighbors[..., 0], channels_last=True),
    "interpolate": lambda features, neighbors, weights: r3.three_interpolate(features, neighbors, weights),
    "interpolate_planes": lambda planes, dense_neighbors, dense_weights: r3.three_interpolate(
        planes, dense_neighbors, dense_weights
    ),
    "submanifold": lambda coords, splits, features, filters, bias, residual: r3.sparse_conv(
        r3.KernelMap.submanifold(coords, splits=splits), features, filters, bias, residual=residual
    ),
    "rectified": lambda coords, features, filters, residual: r3.sparse_conv(
        r3.KernelMap.submanifold(coords), features, filters - 0.55, residual=residual, relu=True
    ),
    "strided_bounded": lambda coords, splits, features, filters, bias: there_and_back(
        coords, splits, features, filters, bias, 20
    ),
    "edges": lambda listed, splits, taps, importance, features, edge_filters: r3.sparse_conv(
        r3.Edges(listed, splits, taps, importance, True, importance), features, edge_filters
    ),
    "edges_transposed": lambda listed, splits, taps, importance, features, edge_filters: r3.sparse_conv_transpose(
        r3.Edges(listed, splits, taps, normalize=True, input_importance_sums=importance), features, edge_filters
    ),
}
DATA_DEPENDENT = {
    "radius": lambda clouds, centres: r3.radius_search(clouds, centres, 0.5, sort=True),
    "voxelize": lambda clouds: r3.voxelize(clouds, 0.5, max_points=2),
    "hard": lambda points, splits, features: r3.hard_voxelize(points, 0.5, features=features, splits=splits),
    "subsample": lambda points: r3.grid_subsample(points, 0.5),
    "mean": lambda points, features: r3.voxelize_mean(points, 0.5, features=features),
    "strided": lambda coords, splits, features, filters, bias: there_and_back(
        coords, splits, features, filters, bias, None
    ),
    "transpose_sites": lambda coords, splits: r3.conv_transpose_sites(coords, r3.Geometry(2, 2), None, splits=splits),
}
CASES = FIXED_SHAPE | DATA_DEPENDENT
WITHOUT_GRADIENT = {"radii", "importance"}


def arguments_of(case, inputs, with_grad=False):
    chosen = {name: inputs[name].clone() for name in inspect.signature(CASES[case]).parameters}
    for name, tensor in chosen.items():
        tensor.requires_grad_(with_grad and tensor.is_floating_point() and name not in WITHOUT_GRADIENT)
    return chosen


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


def with_gradients(results, arguments):
    """The results, and then the gradients of a sum in which every element has a weight of its own."""
    results = as_list(results)
    tracked = [result for result in results if result.requires_grad]
    if not tracked:
        return results
    seeds = [torch.arange(of.numel(), device=of.device).reshape(of.shape).remainder(7).to(of.dtype) for of in tracked]
    gradients = torch.autograd.grad(
        tracked, [of for of in arguments.values() if of.requires_grad], seeds, materialize_grads=True
    )
    return [result.detach() for result in results] + list(gradients)


def assert_same_bits(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
