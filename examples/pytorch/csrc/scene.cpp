// The generated street, for trying the package without a data set.

#include <ATen/ops/from_blob.h>
#include <torch/library.h>

#include "support/lidar_scene.hpp"

namespace ragged3d_torch {
namespace {

std::tuple<at::Tensor, at::Tensor> street_sweep(double position) {
  TORCH_CHECK_VALUE(std::abs(position) <= 1e6, "position: it must be within a million metres");
  std::vector<examples::surface> labels;
  examples::cloud<float> sweep = examples::cast_sweep(position, &labels);
  return {at::from_blob(sweep.values.data(), {sweep.rows(), 3}, at::dtype(at::kFloat)).clone(),
          at::from_blob(labels.data(), {sweep.rows()}, at::dtype(at::kByte)).to(at::kLong)};
}

TORCH_LIBRARY(ragged3d_scene, library) { library.def("street_sweep", street_sweep); }

}  // namespace
}  // namespace ragged3d_torch
