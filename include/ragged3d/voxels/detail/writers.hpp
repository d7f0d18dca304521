#pragma once

// Where a voxelizer's results go, once there is memory for them.

#include <cstdint>

#include "ragged3d/voxels/detail/numbering.hpp"

namespace ragged3d::detail {

/// What every voxelizer gives. Each output may be absent.
struct voxel_writer {
  coords_writer coords;
  index_pointer counts;
  index_pointer point_voxels;
  index_origin origin;
  std::uint32_t rows;  ///< The voxels, or the capacity.

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void store_voxel(std::uint32_t voxel, const cell_key& cell,
                                                        std::uint32_t count) const {
    coords.store(voxel, cell);
    if (counts.address() != nullptr) counts.store(voxel, static_cast<std::int32_t>(count));
  }

  RAGGED3D_HOST_DEVICE RAGGED3D_INLINE void store_point(std::uint32_t row, std::uint32_t voxel,
                                                        std::uint32_t first_of_item) const {
    const bool shifts = voxel != no_voxel && origin == index_origin::item;
    point_voxels.store(row, static_cast<std::int32_t>(shifts ? voxel - first_of_item : voxel));
  }
};

/// Each voxel's points as a list of rows.
struct list_writer {
  std::int64_t* splits;
  index_pointer rows;
  std::uint32_t lists;  ///< Those past the last voxel are empty.
  index_origin origin;
};

/// Each voxel's points as copies of their features, padded with zeros.
template <class F>
struct padded_writer {
  features_view<F> features;
  padded_view<F> out;
  bool clears_unused;

  /// Of one voxel, or 0 if there is none: only a shape that has elements is known to fit in memory.
  [[nodiscard]] std::int64_t voxel_bytes() const {
    return out.lists == 0 ? 0 : out.length * out.channels * static_cast<std::int64_t>(sizeof(F));
  }
  [[nodiscard]] byte_rows as_bytes() const {
    return {out.data, voxel_bytes() <= INT32_MAX ? static_cast<std::uint32_t>(voxel_bytes()) : 0};
  }

  [[nodiscard]] RAGGED3D_HOST_DEVICE F* slot(std::uint32_t voxel, std::uint32_t rank) const {
    return out.data + (voxel * out.length + rank) * out.channels;
  }
};

/// The schedules of one back end. cpu/backend.hpp has their contracts.
template <class Context>
struct voxel_backend;

}  // namespace ragged3d::detail
