#pragma once

// From tensors to ragged3d's views. The library checks sizes and options; this checks what only PyTorch knows, which
// is types, devices and strides.

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "backend.hpp"

namespace ragged3d_torch {

using at::Tensor;
using maybe_tensor = std::optional<Tensor>;
using maybe_count = std::optional<std::int64_t>;

template <class T>
inline constexpr at::ScalarType dtype_of = c10::CppTypeToScalarType<T>::value;
#ifdef __CUDACC__
template <>
inline constexpr at::ScalarType dtype_of<__half> = at::kHalf;
template <>
inline constexpr at::ScalarType dtype_of<__nv_bfloat16> = at::kBFloat16;
#endif

inline std::string name_of(at::ScalarType type) { return c10::str(c10::getDtypeNames(type).first); }

/// Calls work(a T{}) for the one of `Types` that `tensor` holds.
template <class... Types, class Work>
void with_type(const Tensor& tensor, const char* name, const Work& work) {
  const bool is_known = ((tensor.scalar_type() == dtype_of<Types> && (work(Types{}), true)) || ...);
  TORCH_CHECK_TYPE(is_known, name, ": on ", tensor.device().type(), " its dtype must be ",
                   c10::Join(" or ", std::vector{name_of(dtype_of<Types>)...}), ", but is ",
                   name_of(tensor.scalar_type()));
}

template <class Work>
void with_point_type(const Tensor& tensor, const char* name, const Work& work) {
  with_type<float, double>(tensor, name, work);
}

/// For values that are only copied: calls work(an integer of their size).
template <class Work>
void with_word_type(const Tensor& tensor, const char* name, const Work& work) {
  const std::int64_t bytes = tensor.element_size();
  TORCH_CHECK_TYPE(bytes <= 8, name, ": its elements must have at most 8 bytes");
  if (bytes == 1) work(std::uint8_t{});
  if (bytes == 2) work(std::int16_t{});
  if (bytes == 4) work(std::int32_t{});
  if (bytes == 8) work(std::int64_t{});
}

template <class Enum>
Enum choice_of(std::string_view given, const char* name,
               std::initializer_list<std::pair<std::string_view, Enum>> choices) {
  for (const auto& [word, choice] : choices) {
    if (word == given) return choice;
  }
  std::string known;
  for (const auto& choice : choices) known.append(known.empty() ? "" : ", ").append(choice.first);
  TORCH_CHECK_VALUE(false, name, ": it must be one of ", known, ", but is '", given, "'");
}

inline ragged3d::reduction reduction_of(std::string_view given) {
  using ragged3d::reduction;
  return choice_of<reduction>(given, "reduction",
                              {{"sum", reduction::sum}, {"mean", reduction::mean}, {"max", reduction::max}});
}

/// For a number that sizes an output, which is allocated before the library sees it.
inline std::int64_t count_of(std::int64_t given, const char* name, std::int64_t most = INT32_MAX) {
  TORCH_CHECK_VALUE(given >= 0 && given <= most, name, ": it must be from 0 to ", most, ", but is ", given);
  return given;
}

inline void require_shape(bool is_right, const Tensor& tensor, const char* name, const char* rule) {
  TORCH_CHECK_VALUE(is_right, name, ": its shape must be ", rule, ", but is ", tensor.sizes());
}

/// All the sizes but the last.
inline at::IntArrayRef leading_sizes(const Tensor& tensor) { return tensor.sizes().slice(0, tensor.dim() - 1); }
inline std::int64_t rows_of(const Tensor& tensor) { return c10::multiply_integers(leading_sizes(tensor)); }

inline at::DimVector followed_by(at::IntArrayRef sizes, std::int64_t last) {
  at::DimVector all(sizes);
  all.push_back(last);
  return all;
}

// Views of outputs, which are contiguous.

template <class T>
ragged3d::array_view<T> as_array(const Tensor& output) {
  return {static_cast<T*>(output.mutable_data_ptr()), output.numel()};
}

template <class T>
ragged3d::matrix_view<T> as_matrix(const Tensor& output) {
  return {as_array<T>(output).data, rows_of(output), output.size(-1)};
}

inline ragged3d::index_matrix_view as_index_matrix(const Tensor& output) {
  return {as_array<std::int64_t>(output).data, rows_of(output), output.size(-1)};
}

template <class T>
ragged3d::padded_view<T> as_padded(const Tensor& output) {
  return {as_array<T>(output).data, output.size(0), output.size(1), output.size(2)};
}

#ifdef __CUDACC__
inline namespace on_cuda {
#else
inline namespace on_cpu {
#endif

template <class Work>
void with_feature_type(const Tensor& tensor, const char* name, const Work& work) {
#ifdef __CUDACC__
  with_type<float, double, __half, __nv_bfloat16>(tensor, name, work);
#else
  with_type<float, double>(tensor, name, work);
#endif
}

/// One call of an operator, on the device of its first argument. Inputs are read in place where their strides allow,
/// and otherwise from copies that it keeps.
class call : public backend {
 public:
  call(const Tensor& first, const char* name) : backend(device_of(first, name)), first_(first), first_name_(name) {}

  /// `dtype` is for a T that only stands for its size.
  template <class T>
  ragged3d::array_view<const T> array(const Tensor& tensor, const char* name, at::ScalarType dtype = dtype_of<T>) {
    check(tensor, name, dtype);
    const Tensor& read = tensor.is_contiguous() ? tensor : copies_.emplace_back(tensor.contiguous());
    return {static_cast<const T*>(read.const_data_ptr()), read.numel()};
  }

  /// Empty if it is not given. The library would take one that is given empty for that too.
  template <class T>
  ragged3d::array_view<const T> vector(const maybe_tensor& tensor, const char* name, std::int64_t size) {
    if (!tensor) return {};
    TORCH_CHECK_VALUE(tensor->dim() == 1 && tensor->numel() == size, name, ": its shape must be [", size, "], but is ",
                      tensor->sizes());
    return array<T>(*tensor, name);
  }

  ragged3d::const_index_array_view indices(const Tensor& tensor, const char* name) {
    ragged3d::const_index_array_view view;
    with_type<std::int32_t, std::int64_t>(tensor, name,
                                          [&](auto index) { view = array<decltype(index)>(tensor, name); });
    return view;
  }

  /// The last axis has the channels, and all the others the rows.
  template <class T>
  ragged3d::features_view<T> rows(const Tensor& tensor, const char* name, at::ScalarType dtype = dtype_of<T>) {
    require_shape(tensor.dim() >= 2, tensor, name, "(rows, channels)");
    const std::int64_t channels = tensor.size(-1);
    if (tensor.is_contiguous() || !has_even_rows(tensor)) {
      return {array<T>(tensor, name, dtype).data, rows_of(tensor), channels};
    }
    check(tensor, name, dtype);
    return {static_cast<const T*>(tensor.const_data_ptr()), rows_of(tensor), channels, tensor.stride(-2)};
  }

  ragged3d::batch_view batch(const Tensor& row_splits, const char* name) {
    require_shape(row_splits.dim() == 1 && row_splits.numel() > 0, row_splits, name, "(items + 1,)");
    return splits(array<std::int64_t>(row_splits, name).data, row_splits.numel() - 1);
  }

  /// (N, dims) with optional splits, or (B, N, dims).
  template <class T>
  ragged3d::points_view<T> points(const Tensor& tensor, const char* name, const maybe_tensor& row_splits,
                                  const char* splits_name) {
    require_shape(tensor.dim() == 2 || (tensor.dim() == 3 && !row_splits), tensor, name,
                  "(N, dims), or without splits (B, N, dims)");
    const ragged3d::features_view<T> read = rows<T>(tensor, name);
    ragged3d::points_view<T> view{read.data, read.rows, static_cast<int>(std::min<std::int64_t>(read.channels, 4)),
                                  read.stride};
    if (tensor.dim() == 3) view.batch = ragged3d::equal_items(tensor.size(0));
    if (row_splits) view.batch = batch(*row_splits, splits_name);
    return view;
  }

  ragged3d::segments_view segments(const Tensor& row_splits, const maybe_tensor& listed, const char* name) {
    if (!listed) return batch(row_splits, "row_splits");
    require_shape(listed->dim() == 1, *listed, name, "a vector's");
    return {batch(row_splits, "row_splits"), indices(*listed, name)};
  }

  /// at::empty() would dispatch and set the device again. But it also fills the memory, for users who ask for that.
  [[nodiscard]] Tensor empty(at::IntArrayRef sizes, at::ScalarType dtype) const {
    if (at::globalContext().deterministicAlgorithms()) return at::empty(sizes, first_.options().dtype(dtype));
    const c10::DispatchKeySet keys(c10::DispatchKey::RAGGED3D_TORCH_KEY);
    return at::detail::empty_generic(sizes, allocator(), keys, dtype, std::nullopt);
  }

  template <class T>
  [[nodiscard]] Tensor empty(at::IntArrayRef sizes) const {
    return empty(sizes, dtype_of<T>);
  }

  /// An output allocator that makes `output` a vector, or with `columns`, a matrix.
  template <class T>
  [[nodiscard]] auto allocating(Tensor& output, maybe_count columns = std::nullopt) const {
    return [this, &output, columns](std::int64_t count) {
      output = columns ? empty<T>({count / std::max<std::int64_t>(*columns, 1), *columns}) : empty<T>({count});
      return as_array<T>(output).data;
    };
  }

 private:
  static c10::Device device_of(const Tensor& first, const char* name) {
    TORCH_CHECK_VALUE(first.device().type() == device_type, name, ": it is on ", first.device(),
                      ", but another argument is on ", device_type);
    return first.device();
  }

  /// Whether one stride leads from each row to the next, as in `xyzi[..., :3]`.
  static bool has_even_rows(const Tensor& tensor) {
    return (tensor.stride(-1) == 1 || tensor.size(-1) == 1) && tensor.stride(-2) >= tensor.size(-1) &&
           (tensor.dim() == 2 || (tensor.dim() == 3 && tensor.stride(0) == tensor.size(1) * tensor.stride(1)));
  }

  void check(const Tensor& tensor, const char* name, at::ScalarType dtype) const {
    TORCH_CHECK_VALUE(tensor.device() == first_.device(), name, ": it is on ", tensor.device(), ", but ", first_name_,
                      " is on ", first_.device());
    TORCH_CHECK_TYPE(tensor.scalar_type() == dtype, name, ": its dtype must be ", name_of(dtype), ", but is ",
                     name_of(tensor.scalar_type()));
  }

  const Tensor& first_;
  const char* first_name_;
  c10::SmallVector<Tensor, 4> copies_;
};

}  // namespace
}  // namespace ragged3d_torch

/// Begins the block that registers a source's kernels for the back end that it is being compiled for.
#define RAGGED3D_TORCH_KERNELS(key, library) TORCH_LIBRARY_IMPL(ragged3d, key, library)
