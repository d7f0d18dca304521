"""ragged3d's point-cloud operators for PyTorch, on the CPU and CUDA.

A batch is (B, N, ...), or packed rows (N, ...) with B + 1 int64 row splits on the same device. Indices are int64, and
-1 stands for none. Those of knn, three_nn, ball_query and farthest_point_sample count from their item's first row if
the points are (B, N, 3). All others count from the first of all the rows.
"""

from . import _shapes, nn  # noqa: F401
from .convolution import (
    Edges,
    Geometry,
    KernelMap,
    conv_sites,
    conv_transpose_sites,
    sparse_conv,
    sparse_conv_transpose,
)
from .neighbors import SpatialIndex, ball_query, invert_neighbors, knn, radius_search, three_nn
from .pooling import ragged_to_dense, segment_reduce, voxel_pool
from .sampling import farthest_point_sample, gather, group, inverse_distance_weights, three_interpolate
from .utilities import batch_of, check, splits_of, street_sweep
from .voxels import dynamic_voxelize, grid_subsample, hard_voxelize, voxelize, voxelize_mean

__all__ = [
    "Edges",
    "Geometry",
    "KernelMap",
    "SpatialIndex",
    "ball_query",
    "batch_of",
    "check",
    "conv_sites",
    "conv_transpose_sites",
    "dynamic_voxelize",
    "farthest_point_sample",
    "gather",
    "grid_subsample",
    "group",
    "hard_voxelize",
    "inverse_distance_weights",
    "invert_neighbors",
    "knn",
    "nn",
    "radius_search",
    "ragged_to_dense",
    "segment_reduce",
    "sparse_conv",
    "sparse_conv_transpose",
    "splits_of",
    "street_sweep",
    "three_interpolate",
    "three_nn",
    "voxel_pool",
    "voxelize",
    "voxelize_mean",
]
