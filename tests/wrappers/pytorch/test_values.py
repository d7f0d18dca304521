"""The operators against plain PyTorch, on seeded random inputs."""

import itertools

import pytest
import ragged3d_torch as r3
import torch
from cases import RANGE, assert_same_bits
from torch.testing import assert_close

pytestmark = pytest.mark.parametrize("seed", range(4))


@pytest.fixture
def real(device, seed):
    torch.manual_seed(seed)
    return lambda *shape: torch.rand(shape, dtype=torch.float64).to(device)


def lists_of(values, splits):
    return [values[begin:end].tolist() for begin, end in itertools.pairwise(splits.tolist())]


@pytest.mark.parametrize(("metric", "norm", "power"), [("l1", 1, 1), ("l2", 2, 2), ("linf", torch.inf, 1)])
def test_knn_is_topk_of_all_distances(real, seed, metric, norm, power):
    points, queries = real(3, 50, 1 + seed % 3), real(3, 20, 1 + seed % 3)
    distances, indices = ((queries[:, :, None] - points[:, None]).norm(norm, -1) ** power).topk(5, largest=False)
    assert_close(tuple(r3.knn(points, queries, 5, metric=metric)), (indices, distances))
    assert_close(tuple(r3.knn(r3.SpatialIndex(points), queries, 5, metric=metric)), (indices, distances))
    assert_close(tuple(r3.knn(points[1], queries[1], 5, metric=metric)), (indices[1], distances[1]))
    items = torch.arange(4, device=points.device)
    packed = r3.knn(
        points.flatten(0, 1),
        queries.flatten(0, 1),
        5,
        points_splits=50 * items,
        queries_splits=20 * items,
        metric=metric,
    )
    assert_close(packed.indices, (indices + 50 * items[:3, None, None]).flatten(0, 1))


def test_knn_options_leave_neighbours_out(real):
    points = real(40, 3)
    plain = r3.knn(points, points, 4)
    assert_close(r3.knn(points, points, 3, exclude_self=True).indices, plain.indices[:, 1:])
    assert_close(
        r3.knn(points, points, 4, max_radius=0.2).indices, plain.indices.masked_fill(plain.distances > 0.04, -1)
    )


def test_radius_search_and_ball_query_find_what_is_near(real):
    points, queries = real(2, 60, 3), real(2, 9, 3)
    near = torch.cdist(queries, points) < 0.3
    rows = [row.nonzero()[:, 0].tolist() for row in near.flatten(0, 1)]
    for capacity in (None, 500):
        found = r3.radius_search(points, queries, 0.3, capacity=capacity)
        assert [sorted(row) for row in lists_of(found.indices, found.row_splits)] == [
            [60 * (query // 9) + i for i in row] for query, row in enumerate(rows)
        ]
        assert_close(found.indices < 0, found.distances.isinf())
        assert (found.indices >= 0).sum() == near.sum()
    balls = r3.ball_query(points, queries, 0.3, 4)
    assert balls.indices.flatten(0, 1).tolist() == [(row + [-1] * 4)[:4] for row in rows]
    assert_close(balls.counts, near.sum(-1).clamp(max=4))


def test_inversion_carries_attributes_of_any_type(real, seed):
    points = real(30, 3)
    indices, _, splits = r3.radius_search(points, real(8, 3), 0.4)
    attributes = (real(len(indices), 2) * 100).to((torch.uint8, torch.float16, torch.int32, torch.float64)[seed])
    order = indices.argsort(stable=True)
    inverted = r3.invert_neighbors(indices, splits, 30, attributes=attributes)
    assert_close(inverted.indices, torch.repeat_interleave(splits.diff())[order])
    assert_close(inverted.row_splits.diff(), indices.bincount(minlength=30))
    assert_same_bits(inverted.attributes, attributes[order])


def test_voxelizers_agree_with_a_dictionary(real):
    points = real(200, 4) * 1.1
    members = {}
    for row, cell in enumerate((points[:, :3] / 0.25).floor().int().flip(1).tolist()):
        if max(cell) < 4:
            members.setdefault(tuple(cell), []).append(row)
    cells, kept = [list(cell) for cell in members][:40], [rows[:3] for rows in members.values()][:40]
    grid = (points, 0.25, RANGE, 3, 40)

    lists = r3.voxelize(*grid)
    assert lists.coords.tolist() == cells
    assert lists_of(lists.point_rows, lists.point_splits) == kept
    dynamic = r3.dynamic_voxelize(points, 0.25, RANGE, order="xyz").flip(1).tolist()
    assert lists.point_voxels.tolist() == [cells.index(cell) if cell in cells else -1 for cell in dynamic]
    hard = r3.hard_voxelize(*grid)
    assert_close(hard.features, torch.nn.utils.rnn.pad_sequence([points[rows] for rows in kept], batch_first=True))
    assert (hard.coords.tolist(), hard.counts.tolist(), hard.row_splits.tolist()) == (
        cells,
        list(map(len, kept)),
        [0, 40],
    )
    assert_close(r3.ragged_to_dense(points, lists.point_splits, 3, rows=lists.point_rows), hard.features)
    assert_close(r3.hard_voxelize(*grid, capacity=42).features, torch.cat([hard.features, 0 * hard.features[:2]]))

    means = torch.stack([points[rows].mean(0) for rows in kept])
    assert_close(r3.voxelize_mean(*grid).features, means)
    subsampled = r3.grid_subsample(*grid, features=points, reduction="sum")
    assert_close((subsampled.points, subsampled.features), (means[:, :3], hard.features.sum(1)))


@pytest.mark.parametrize(("reduction", "theirs"), [("sum", "sum"), ("mean", "mean"), ("max", "amax")])
def test_pooling_is_scatter_reduce(real, reduction, theirs):
    values, owners = real(50, 3) - 0.5, (real(50) * 8).long()
    expected = values.new_zeros(9, 3).scatter_reduce(
        0, owners[:, None].expand(-1, 3), values, theirs, include_self=False
    )
    assert_close(r3.voxel_pool(values, owners.int(), 9, reduction), expected)
    assert_close(
        r3.segment_reduce(values, r3.splits_of(owners.sort().values, 9), reduction, rows=owners.argsort()), expected
    )


def test_a_vector_is_one_channel_and_no_splits_are_one_list(real):
    values, owners = real(30), (real(30) * 4).long().sort().values
    splits = r3.splits_of(owners, 4)
    assert_close(r3.batch_of(splits, 30), owners)
    assert_close(r3.gather(values, owners), values[owners])
    assert_close(r3.segment_reduce(values, None, "sum"), values.sum(0, keepdim=True))
    assert_close(r3.voxel_pool(values, owners, 4, "sum"), values.new_zeros(4).index_add(0, owners, values))
    assert r3.ragged_to_dense(owners, splits, 9, fill=-1).tolist() == [
        (row + [-1] * 9)[:9] for row in lists_of(owners, splits)
    ]


def test_numbers_may_be_tensors(real):
    points, size, bounds = real(30, 3), real(3) + 0.1, torch.tensor(RANGE)
    assert_same_bits(r3.voxelize(points, size, bounds), r3.voxelize(points, size.tolist(), RANGE))
    assert_same_bits(
        r3.dynamic_voxelize(points, size[0], bounds.numpy()), r3.dynamic_voxelize(points, size[0].item(), RANGE)
    )
    assert_same_bits(r3.radius_search(points, points, size[0]), r3.radius_search(points, points, size[0].item()))


def test_sampling_takes_the_farthest_point(real):
    points = real(2, 40, 3)
    taken = torch.tensor([[3], [5]], device=points.device)
    while taken.shape[1] < 8:
        nearest = torch.cdist(points, points.take_along_dim(taken[..., None], 1)).amin(2)
        taken = torch.cat([taken, nearest.argmax(1, keepdim=True)], 1)
    assert_close(r3.farthest_point_sample(points, 8, starts=taken[:, 0]), taken)


def test_grouping_and_interpolation_are_indexing(real):
    known, unknown, features = real(2, 10, 3), real(2, 30, 3), real(2, 10, 5)
    indices, squares = r3.three_nn(known, unknown)
    weights = r3.inverse_distance_weights(indices, squares)
    assert_close(weights, torch.nn.functional.normalize(1 / (squares.sqrt() + 1e-8), 1, -1))
    grouped = torch.stack([rows[at] for rows, at in zip(features, indices, strict=True)])
    assert_close(r3.group(features, indices, channels_last=True), grouped)
    assert_close(r3.group(features.mT, indices), grouped.movedim(-1, 1))
    assert_close(r3.gather(features[0], indices[0, :, 0]), grouped[0, :, 0])
    interpolated = (grouped * weights[..., None]).sum(2)
    assert_close(r3.three_interpolate(features, indices, weights, channels_last=True), interpolated)
    assert_close(r3.three_interpolate(features.mT, indices, weights), interpolated.mT)


def test_edge_lists_sum_weighted_products(real):
    features, filters = real(20, 3), real(4, 3, 2)
    indices, _, splits = r3.radius_search(real(20, 3), real(6, 3), 0.5)
    taps, importance, of_inputs, of_outputs = (real(len(indices)) * 4).long(), real(len(indices)), real(20), real(6)
    owners = torch.repeat_interleave(splits.diff())
    products = torch.einsum("e,ei,eio->eo", importance, features[indices], filters[taps])

    def summed(terms):
        return terms.new_zeros(6, terms.shape[1]).index_add(0, owners, terms)

    edges = r3.Edges(indices, splits, taps, importance, normalize=True)
    expected = summed(products * of_inputs[indices, None]) / summed(importance[:, None])
    assert_close(r3.sparse_conv(edges._replace(input_importance=of_inputs), features, filters), expected.nan_to_num())
    own_splits = r3.invert_neighbors(indices, splits, 20).row_splits
    expected = summed(products / own_splits.diff()[indices, None]) * of_outputs[:, None]
    edges = edges._replace(output_importance=of_outputs, input_row_splits=own_splits)
    assert_close(r3.sparse_conv_transpose(edges, features, filters), expected)
