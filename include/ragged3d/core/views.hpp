#pragma once

// Views are pointers with sizes. They own nothing and are trivially copyable.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/config.hpp"

namespace ragged3d {

enum class memory_space { host, device };

/// A pointer to int32 or int64 indices. It converts from either, so no call is templated on the index type.
class index_pointer {
 public:
  constexpr index_pointer() = default;
  constexpr index_pointer(std::nullptr_t) {}
  constexpr index_pointer(std::int32_t* data) : narrow_(data) {}
  constexpr index_pointer(std::int64_t* data) : wide_(data) {}

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int32_t* as_int32() const { return narrow_; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t* as_int64() const { return wide_; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE void* address() const {
    return wide_ != nullptr ? static_cast<void*>(wide_) : static_cast<void*>(narrow_);
  }

  RAGGED3D_HOST_DEVICE void store(std::int64_t offset, std::int32_t value) const {
    if (wide_ != nullptr) {
      wide_[offset] = value;
    } else {
      narrow_[offset] = value;
    }
  }

 private:
  std::int32_t* narrow_ = nullptr;
  std::int64_t* wide_ = nullptr;
};

/// An index_pointer for reading.
class const_index_pointer {
 public:
  constexpr const_index_pointer() = default;
  constexpr const_index_pointer(std::nullptr_t) {}
  constexpr const_index_pointer(const std::int32_t* data) : narrow_(data) {}
  constexpr const_index_pointer(const std::int64_t* data) : wide_(data) {}
  RAGGED3D_HOST_DEVICE const_index_pointer(index_pointer data) : narrow_(data.as_int32()), wide_(data.as_int64()) {}

  [[nodiscard]] RAGGED3D_HOST_DEVICE const std::int32_t* as_int32() const { return narrow_; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE const void* address() const {
    return wide_ != nullptr ? static_cast<const void*>(wide_) : static_cast<const void*>(narrow_);
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int64_t load(std::int64_t offset) const {
    return wide_ != nullptr ? wide_[offset] : narrow_[offset];
  }

  /// An index that does not fit reads as INT32_MIN.
  [[nodiscard]] RAGGED3D_HOST_DEVICE std::int32_t load_int32(std::uint32_t offset) const {
    if (wide_ == nullptr) return narrow_[offset];
    const auto narrowed = static_cast<std::int32_t>(wide_[offset]);
    return narrowed == wide_[offset] ? narrowed : INT32_MIN;
  }

 private:
  const std::int32_t* narrow_ = nullptr;
  const std::int64_t* wide_ = nullptr;
};

/// `size` contiguous elements.
template <class T>
struct array_view {
  T* data = nullptr;
  std::int64_t size = 0;
};

/// A contiguous row-major matrix.
template <class T>
struct matrix_view {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  /// An output can be passed on as an input.
  template <class Const, class = std::enable_if_t<std::is_same_v<Const, const T> && !std::is_const_v<T>>>
  operator matrix_view<Const>() const {
    return {data, rows, columns};
  }
};

/// A contiguous array of shape (lists, length, channels): lists of rows, padded to one length.
template <class T>
struct padded_view {
  T* data = nullptr;
  std::int64_t lists = 0;
  std::int64_t length = 0;
  std::int64_t channels = 0;
};

/// An array_view of int32 or int64.
template <class Pointer>
struct basic_index_array_view {
  constexpr basic_index_array_view() = default;
  constexpr basic_index_array_view(Pointer first, std::int64_t count) : data(first), size(count) {}
  template <class Index>
  constexpr basic_index_array_view(array_view<Index> array) : data(array.data), size(array.size) {}

  Pointer data;
  std::int64_t size = 0;
};

using index_array_view = basic_index_array_view<index_pointer>;
using const_index_array_view = basic_index_array_view<const_index_pointer>;

/// A matrix_view of int32 or int64.
struct index_matrix_view {
  index_pointer data;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// How packed rows divide into batch items. The default is one item that holds every row. Make any other with
/// host_splits(), device_splits() or equal_items(): naming the memory space lets a call refuse splits that it cannot
/// read.
class batch_view {
 public:
  constexpr batch_view() = default;

  [[nodiscard]] RAGGED3D_HOST_DEVICE constexpr std::int64_t items() const { return items_; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE constexpr bool has_splits() const { return has_splits_; }
  [[nodiscard]] RAGGED3D_HOST_DEVICE constexpr const std::int64_t* splits() const { return splits_; }
  [[nodiscard]] constexpr bool is_default() const { return is_default_; }
  [[nodiscard]] constexpr memory_space space() const { return space_; }

 private:
  constexpr batch_view(const std::int64_t* splits, std::int64_t items, bool has_splits, memory_space space)
      : splits_(splits), items_(items), has_splits_(has_splits), is_default_(false), space_(space) {}

  friend constexpr batch_view host_splits(const std::int64_t* splits, std::int64_t items);
  friend constexpr batch_view device_splits(const std::int64_t* splits, std::int64_t items);
  friend constexpr batch_view equal_items(std::int64_t items);

  const std::int64_t* splits_ = nullptr;
  std::int64_t items_ = 1;
  bool has_splits_ = false;
  bool is_default_ = true;
  memory_space space_ = memory_space::host;
};

/// Item i is rows [splits[i], splits[i + 1]). The `items + 1` splits start at 0 and never fall. The last may be below
/// the number of rows; rows past it belong to no item and are never read.
constexpr batch_view host_splits(const std::int64_t* splits, std::int64_t items) {
  return {splits, items, true, memory_space::host};
}

/// As host_splits(), in device memory, for CUDA calls.
constexpr batch_view device_splits(const std::int64_t* splits, std::int64_t items) {
  return {splits, items, true, memory_space::device};
}

/// A dense (items, rows / items, ...) batch, on either back end.
constexpr batch_view equal_items(std::int64_t items) { return {nullptr, items, false, memory_space::host}; }

/// Points of float or double. Coordinate c of row r is data[r * stride + c], so x, y, z, intensity is read in place
/// with dims 3 and stride 4.
template <class T>
struct points_view {
  const T* data = nullptr;
  std::int64_t rows = 0;
  int dims = 3;
  std::int64_t stride = dims;
  batch_view batch = {};
};

/// Integer coordinates, as voxelization gives them. A leading batch column is skipped by an offset and a stride.
using coords_view = points_view<std::int32_t>;

/// Rows of float or double, and on CUDA also of __half or __nv_bfloat16. Channel c of row r is data[r * stride + c].
template <class F>
struct features_view {
  const F* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t channels = 0;
  std::int64_t stride = channels;
};

/// Features of a dense batch as a contiguous (items, channels, rows) array. T is const where a call only reads them.
template <class T>
struct channels_first_view {
  T* data = nullptr;
  std::int64_t items = 0;
  std::int64_t channels = 0;
  std::int64_t rows = 0;
};

/// The type of the weights that go with features of type F, and in which those are summed.
template <class F>
using weight_t = std::conditional_t<sizeof(F) == 8, double, float>;

/// Lists of rows.
struct segments_view {
  /// `divides` cuts the rows themselves into the lists, as it would cut points into batch items.
  constexpr segments_view(batch_view divides = {}) : splits(divides) {}

  /// `divides` cuts `listed` into the lists. An entry of -1 stands for no row.
  constexpr segments_view(batch_view divides, const_index_array_view listed)
      : splits(divides), rows(listed), has_rows(true) {}

  batch_view splits;
  const_index_array_view rows;
  bool has_rows = false;
};

/// What an index counts from.
enum class index_origin {
  packed,  ///< The first row of the whole array.
  item,    ///< The first row of its batch item.
};

/// A (rows, k) matrix of indices into other rows, the *sources*, as knn(), ball_query() and sampling give them. Each is
/// -1 for none, or a source of its own batch item.
///
/// Channels-first features imply both batches. Otherwise index_origin::item requires them, and they can leave rows
/// past the last split unread.
struct neighbors_view {
  const_index_pointer data;
  std::int64_t rows = 0;
  std::int64_t k = 1;
  index_origin origin = index_origin::packed;
  batch_view batch = {};         ///< Divides the rows.
  batch_view source_batch = {};  ///< Divides the sources, into as many items.
};

}  // namespace ragged3d
