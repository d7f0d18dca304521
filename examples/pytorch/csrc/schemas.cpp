// The operators of torch.ops.ragged3d. The Python package is their documented interface.

#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <string>

#include "autocast.hpp"

namespace ragged3d_torch {
namespace {

enum class gradient {
  none,     ///< Its results never require one. Where they could, the Python function composes it.
  own,      ///< In autograd.cpp.
  refused,  ///< It is a gradient itself.
};

void refuse_cuda(const c10::OperatorHandle& /*op*/, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK(false, "ragged3d_torch was built without CUDA. Put nvcc on the PATH, and install it again.");
}

#ifdef RAGGED3D_WRAPPER_HAS_CUDA
constexpr bool has_cuda = true;
#else
constexpr bool has_cuda = false;
#endif

TORCH_LIBRARY(ragged3d, library) {
  library.set_python_module("ragged3d_torch._shapes");
  const auto define = [&](gradient kind, const std::string& name, const std::string& arguments, int results) {
    std::string returned = results == 0 ? "" : "Tensor";
    for (int i = 1; i < results; ++i) returned += ", Tensor";
    library.def((name + "(" + arguments + ") -> (" + returned + ")").c_str(), {at::Tag::pt2_compliant_tag});
    const auto implement = [&](c10::DispatchKey key, torch::CppFunction kernel) {
      library.impl(name.c_str(), torch::dispatch(key, std::move(kernel)));
    };
    if (kind == gradient::none) implement(c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
    if (kind == gradient::refused) {
      implement(c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
    } else {
      implement(c10::DispatchKey::AutocastCPU, autocast_kernel(c10::kCPU));
      implement(c10::DispatchKey::AutocastCUDA, autocast_kernel(c10::kCUDA));
    }
    if (!has_cuda) implement(c10::DispatchKey::CUDA, torch::CppFunction::makeFromBoxedFunction<refuse_cuda>());
  };

  const std::string search =
      "Tensor points, Tensor? points_splits, Tensor? index, Tensor? queries, Tensor? queries_splits, ";
  define(gradient::none, "report_bad_data", "Tensor on_device", 0);
  define(gradient::none, "build_index", "Tensor points, Tensor? splits", 1);
  define(gradient::none, "knn", search + "SymInt k, str metric, float? max_radius, bool exclude_self", 2);
  define(gradient::none, "radius_search",
         search +
             "float radius, Tensor? radii, str metric, bool sort, bool ignore_query_point, bool exclude_self, SymInt? "
             "capacity",
         3);
  define(gradient::none, "ball_query",
         search + "float radius, SymInt max_samples, float min_radius, bool pad_with_first", 2);
  define(gradient::none, "invert_neighbors", "Tensor indices, Tensor row_splits, SymInt points, Tensor? attributes", 3);

  const std::string cloud = "Tensor points, Tensor? splits, ";
  const std::string voxels =
      cloud +
      "float[] voxel_size, float[]? point_range, str order, SymInt? max_points, SymInt? max_voxels, SymInt? capacity";
  define(gradient::none, "dynamic_voxelize", "Tensor points, float[] voxel_size, float[] point_range, str order", 1);
  define(gradient::none, "voxelize", voxels, 5);
  define(gradient::none, "hard_voxelize", voxels + ", Tensor features", 4);
  define(gradient::none, "grid_subsample", voxels + ", Tensor features, str reduction, bool has_centroids", 5);

  const std::string spread = "Tensor grad, Tensor winners, SymInt[] shape, ";
  const std::string lists = "Tensor row_splits, Tensor? rows, ";
  define(gradient::own, "segment_reduce", "Tensor values, " + lists + "str reduction", 2);
  define(gradient::refused, "segment_reduce_backward", spread + lists + "str reduction", 1);
  define(gradient::own, "voxel_pool", "Tensor features, Tensor point_voxels, SymInt voxels, str reduction", 2);
  define(gradient::refused, "voxel_pool_backward", spread + "Tensor point_voxels, str reduction", 1);
  define(gradient::none, "ragged_to_dense", "Tensor values, " + lists + "SymInt length, Scalar fill", 1);

  const std::string indexed = "Tensor indices, bool channels_first";
  define(gradient::none, "farthest_point_sample", cloud + "SymInt samples, Tensor? sample_splits, Tensor? starts", 1);
  define(gradient::none, "inverse_distance_weights", "Tensor indices, Tensor distances, bool squared", 1);
  define(gradient::own, "group", "Tensor features, " + indexed, 1);
  define(gradient::refused, "group_backward", "Tensor grad, SymInt[] shape, " + indexed, 1);
  define(gradient::own, "three_interpolate", "Tensor features, Tensor weights, " + indexed, 1);
  define(gradient::refused, "three_interpolate_backward", "Tensor grad, SymInt[] shape, Tensor weights, " + indexed, 1);
  define(gradient::refused, "three_interpolate_weights_backward", "Tensor grad, Tensor features, " + indexed, 1);

  const std::string geometry = "int[] kernel, int[] stride, int[] padding, int[] dilation";
  const std::string linked = "Tensor?[] links, SymInt[] link_numbers, bool transposed";
  define(gradient::none, "conv_sites",
         "Tensor coords, Tensor? splits, " + geometry + ", SymInt[]? shape, bool transposed, SymInt? capacity", 2);
  define(gradient::none, "submanifold_map", "Tensor coords, Tensor? splits, int[] kernel, int[] dilation", 1);
  define(gradient::none, "kernel_map",
         "Tensor inputs, Tensor? input_splits, Tensor outputs, Tensor? output_splits, " + geometry, 1);
  define(gradient::own, "sparse_conv",
         "Tensor features, Tensor filters, Tensor? bias, Tensor? residual, bool relu, " + linked, 1);
  define(gradient::refused, "sparse_conv_backward", "Tensor grad, Tensor filters, " + linked, 1);
  define(gradient::refused, "sparse_conv_filters_backward", "Tensor grad, Tensor features, SymInt[] shape, " + linked,
         1);
}

}  // namespace
}  // namespace ragged3d_torch
