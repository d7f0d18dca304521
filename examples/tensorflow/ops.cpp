// The ops' signatures, and the shapes that they give a graph. ragged3d_tensorflow documents them.

#include <tensorflow/core/framework/op.h>
#include <tensorflow/core/framework/shape_inference.h>

namespace {

using tensorflow::shape_inference::DimensionHandle;
using tensorflow::shape_inference::InferenceContext;

/// The kernels check the ranks, and can name the argument.
DimensionHandle size_of(InferenceContext* shapes, int input, int axis) {
  return shapes->Rank(shapes->input(input)) > axis ? shapes->Dim(shapes->input(input), axis) : shapes->UnknownDim();
}

template <int Input>
absl::Status shape_of_input(InferenceContext* shapes) {
  shapes->set_output(0, shapes->input(Input));
  return {};
}

REGISTER_OP("Ragged3dThreeNn")
    .Attr("T: {float, double}")
    .Input("known: T")
    .Input("unknown: T")
    .Output("indices: int64")
    .Output("distances: T")
    .SetShapeFn([](InferenceContext* shapes) {
      for (const int output : {0, 1}) {
        shapes->set_output(output, shapes->MakeShape({size_of(shapes, 1, 0), size_of(shapes, 1, 1), 3}));
      }
      return absl::OkStatus();
    });

#define RAGGED3D_INTERPOLATION(name) \
  REGISTER_OP(name).Attr("T: {float, double}").Input("features: T").Input("indices: int64").Input("weights: T")

RAGGED3D_INTERPOLATION("Ragged3dThreeInterpolate").Output("interpolated: T").SetShapeFn([](InferenceContext* shapes) {
  shapes->set_output(0, shapes->MakeShape({size_of(shapes, 1, 0), size_of(shapes, 1, 1), size_of(shapes, 0, 2)}));
  return absl::OkStatus();
});
RAGGED3D_INTERPOLATION("Ragged3dThreeInterpolateGrad")
    .Input("grad: T")
    .Output("grad_features: T")
    .SetShapeFn(shape_of_input<0>);
RAGGED3D_INTERPOLATION("Ragged3dThreeInterpolateWeightsGrad")
    .Input("grad: T")
    .Output("grad_weights: T")
    .SetShapeFn(shape_of_input<2>);

REGISTER_OP("Ragged3dRadiusSearch")
    .Attr("T: {float, double}")
    .Attr("metric: {'l1', 'l2', 'linf'}")
    .Attr("sort: bool")
    .Attr("ignore_query_point: bool")
    .Input("points: T")
    .Input("queries: T")
    .Input("radius: T")
    .Input("points_splits: int64")
    .Input("queries_splits: int64")
    .Output("indices: int64")
    .Output("distances: T")
    .Output("row_splits: int64")
    .SetShapeFn([](InferenceContext* shapes) {
      const auto edges = shapes->Vector(shapes->UnknownDim());
      DimensionHandle splits;
      if (absl::Status added = shapes->Add(size_of(shapes, 1, 0), 1, &splits); !added.ok()) return added;
      shapes->set_output(0, edges);
      shapes->set_output(1, edges);
      shapes->set_output(2, shapes->Vector(splits));
      return absl::OkStatus();
    });

}  // namespace
