// The kernels of the ops in ops.cpp.

#include <cstdint>
#include <stdexcept>
#include <string>

#include "backend.hpp"

namespace ragged3d_tensorflow {
namespace {

/// A kernel is a function from a context and its op to a status. The helpers below throw what they refuse.
class kernel : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* op) final {
    using ragged3d::status_code;
    try {
      with_context(op, [&](const context& ctx) { return run(ctx, *op); }).throw_if_error();
    } catch (const ragged3d::error& failure) {
      const status_code code = failure.cause().code();
      op->SetStatus({code == status_code::out_of_memory ? absl::StatusCode::kResourceExhausted
                     : code == status_code::cuda_error  ? absl::StatusCode::kInternal
                                                        : absl::StatusCode::kInvalidArgument,
                     failure.what()});
    }
  }

 private:
  virtual ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const = 0;
};

void require(bool is_right, const char* argument, const char* rule) {
  if (!is_right) ragged3d::status(ragged3d::status_code::invalid_argument, argument, rule).throw_if_error();
}

template <class T>
T* new_output(tf::OpKernelContext& op, int place, std::initializer_list<std::int64_t> sizes) {
  tf::TensorShape shape;
  tf::Tensor* made = nullptr;
  if (!tf::TensorShape::BuildTensorShape(sizes, &shape).ok() || !op.allocate_output(place, shape, &made).ok()) {
    ragged3d::status(ragged3d::status_code::out_of_memory, "allocator", "it gave no memory for an output")
        .throw_if_error();
  }
  return made->flat<T>().data();
}

/// A (B, rows, columns) tensor.
template <class T>
struct dense_batch {
  dense_batch(const tf::Tensor& tensor, const char* name) : data(tensor.flat<T>().data()) {
    require(tensor.dims() == 3, name, "it must have 3 axes, the first for the batch");
    items = tensor.dim_size(0), rows = tensor.dim_size(1), columns = tensor.dim_size(2);
  }

  [[nodiscard]] ragged3d::features_view<T> features() const { return {data, items * rows, columns}; }
  [[nodiscard]] ragged3d::matrix_view<const T> matrix() const { return {data, items * rows, columns}; }
  [[nodiscard]] ragged3d::points_view<T> points() const {
    return {data, items * rows, static_cast<int>(std::min<std::int64_t>(columns, 4)), columns,
            ragged3d::equal_items(items)};
  }

  /// An output of so many columns, with a row for each of these.
  template <class Out>
  ragged3d::matrix_view<Out> new_like(tf::OpKernelContext& op, int place, std::int64_t width) const {
    return {new_output<Out>(op, place, {items, rows, width}), items * rows, width};
  }

  const T* data;
  std::int64_t items = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

template <class T>
class three_nn : public kernel {
  using kernel::kernel;

  ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const override {
    const dense_batch<T> known(op.input(0), "known");
    const dense_batch<T> unknown(op.input(1), "unknown");
    const auto indices = unknown.template new_like<std::int64_t>(op, 0, 3);
    return ragged3d::three_nn(ctx, known.points(), unknown.points(), ragged3d::index_origin::item,
                              {{indices.data, indices.rows, 3}, unknown.template new_like<T>(op, 1, 3)});
  }
};

/// The first three inputs of the interpolation and of its gradients.
template <class T>
struct interpolation {
  explicit interpolation(tf::OpKernelContext& op)
      : features(op.input(0), "features"), indices(op.input(1), "indices"), weights(op.input(2), "weights") {
    require(indices.items == features.items, "indices", "it must have the features' batch size");
    require(op.input(2).shape() == op.input(1).shape(), "weights", "it must have the indices' shape");
  }

  [[nodiscard]] ragged3d::neighbors_view neighbors() const {
    const ragged3d::batch_view batch = ragged3d::equal_items(indices.items);
    return {indices.data, indices.items * indices.rows, indices.columns, ragged3d::index_origin::item, batch, batch};
  }

  dense_batch<T> features;
  dense_batch<std::int64_t> indices;
  dense_batch<T> weights;
};

template <class T>
class three_interpolate : public kernel {
  using kernel::kernel;

  ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const override {
    const interpolation<T> in(op);
    return ragged3d::three_interpolate(ctx, in.features.features(), in.neighbors(), in.weights.matrix(),
                                       in.indices.template new_like<T>(op, 0, in.features.columns));
  }
};

template <class T>
class three_interpolate_grad : public kernel {
  using kernel::kernel;

  ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const override {
    const interpolation<T> in(op);
    return ragged3d::three_interpolate_backward(ctx, dense_batch<T>(op.input(3), "grad").features(), in.neighbors(),
                                                in.weights.matrix(),
                                                in.features.template new_like<T>(op, 0, in.features.columns));
  }
};

template <class T>
class three_interpolate_weights_grad : public kernel {
  using kernel::kernel;

  ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const override {
    const interpolation<T> in(op);
    return ragged3d::three_interpolate_weights_backward(ctx, dense_batch<T>(op.input(3), "grad").features(),
                                                        in.features.features(), in.neighbors(),
                                                        in.indices.template new_like<T>(op, 0, in.indices.columns));
  }
};

template <class T>
ragged3d::points_view<T> ragged_points(const tf::Tensor& points, const char* name, const tf::Tensor& splits,
                                       const char* splits_name) {
  require(points.dims() == 2 && points.dim_size(1) <= 3, name, "its shape must be (N, dims), with at most 3");
  require(splits.dims() == 1 && splits.NumElements() > 0, splits_name, "its shape must be (items + 1,)");
  return {points.flat<T>().data(), points.dim_size(0), static_cast<int>(points.dim_size(1)), points.dim_size(1),
          splits_at(splits.flat<std::int64_t>().data(), splits.NumElements() - 1)};
}

template <class T>
class radius_search : public kernel {
 public:
  explicit radius_search(tf::OpKernelConstruction* op) : kernel(op) {
    std::string metric;
    OP_REQUIRES_OK(op, op->GetAttr("metric", &metric));
    OP_REQUIRES_OK(op, op->GetAttr("sort", &options_.sorted));
    OP_REQUIRES_OK(op, op->GetAttr("ignore_query_point", &options_.ignore_query_point));
    options_.metric = metric == "l1"   ? ragged3d::metric::l1
                      : metric == "l2" ? ragged3d::metric::l2
                                       : ragged3d::metric::linf;
  }

 private:
  ragged3d::status run(const context& ctx, tf::OpKernelContext& op) const override {
    const auto points = ragged_points<T>(op.input(0), "points", op.input(3), "points_splits");
    const auto queries = ragged_points<T>(op.input(1), "queries", op.input(4), "queries_splits");
    require(op.input(2).dims() == 0, "radius", "it must be a scalar");
    return ragged3d::radius_search(ctx, points, queries, op.input(2).scalar<T>()(), options_,
                                   {{new_output<std::int64_t>(op, 2, {queries.rows + 1}), queries.rows + 1},
                                    [&](std::int64_t count) { return new_output<std::int64_t>(op, 0, {count}); },
                                    [&](std::int64_t count) { return new_output<T>(op, 1, {count}); }});
  }

  ragged3d::radius_options options_;
};

#define RAGGED3D_REGISTER(T)                                                                                      \
  REGISTER_KERNEL_BUILDER(Name("Ragged3dThreeNn").Device(device_name).TypeConstraint<T>("T"), three_nn<T>);       \
  REGISTER_KERNEL_BUILDER(Name("Ragged3dThreeInterpolate").Device(device_name).TypeConstraint<T>("T"),            \
                          three_interpolate<T>);                                                                  \
  REGISTER_KERNEL_BUILDER(Name("Ragged3dThreeInterpolateGrad").Device(device_name).TypeConstraint<T>("T"),        \
                          three_interpolate_grad<T>);                                                             \
  REGISTER_KERNEL_BUILDER(Name("Ragged3dThreeInterpolateWeightsGrad").Device(device_name).TypeConstraint<T>("T"), \
                          three_interpolate_weights_grad<T>);                                                     \
  REGISTER_KERNEL_BUILDER(                                                                                        \
      Name("Ragged3dRadiusSearch").Device(device_name).TypeConstraint<T>("T").HostMemory("radius"), radius_search<T>)

RAGGED3D_REGISTER(float);
RAGGED3D_REGISTER(double);

}  // namespace
}  // namespace ragged3d_tensorflow
