#pragma once

// The checks of features in either layout, and of the neighbours that go with them.

#include <cstdint>
#include <type_traits>

#include "ragged3d/core/detail/each.hpp"
#include "ragged3d/core/detail/validation.hpp"
#include "ragged3d/sampling/detail/mixing/jobs.hpp"

namespace ragged3d::detail {

/// What goes with a view of features.
template <class Features>
struct layout_of;

template <class F>
struct layout_of<features_view<F>> {
  using element = F;
  using output = matrix_view<F>;
  static constexpr bool is_channels_first = false;
};

template <class F>
struct layout_of<channels_first_view<F>> {
  using element = std::remove_const_t<F>;
  using output = channels_first_view<element>;
  static constexpr bool is_channels_first = true;
};

template <class Features>
using element_of = typename layout_of<Features>::element;
template <class Features>
using output_of = typename layout_of<Features>::output;
template <class Features>
using weight_of = weight_t<element_of<Features>>;

struct feature_shape {
  std::int64_t items;  ///< 1 for channels last.
  std::int64_t rows;   ///< Of all the items.
  std::int64_t channels;

  bool operator==(const feature_shape& other) const {
    return items == other.items && rows == other.rows && channels == other.channels;
  }
};

template <class F>
feature_shape shape_of(const features_view<F>& features) {
  return {1, features.rows, features.channels};
}

template <class F>
feature_shape shape_of(const matrix_view<F>& features) {
  return {1, features.rows, features.columns};
}

template <class F>
feature_shape shape_of(const channels_first_view<F>& features) {
  return {features.items, features.items * features.rows, features.channels};
}

template <class F>
status check_shape(const matrix_view<F>& features, const char* argument) {
  return check_shape(features_view<F>{features.data, features.rows, features.columns}, argument);
}

template <class F>
status check_shape(const channels_first_view<F>& features, const char* argument) {
  RAGGED3D_TRY(check_count(features.items, argument));
  RAGGED3D_TRY(check_count(features.channels, argument));
  RAGGED3D_TRY(check_count(features.rows, argument));
  if (features.items * greater(features.rows, features.channels) > max_rows) {
    return {status_code::limit_exceeded, argument, "items times rows, and times channels, must be at most 2^31 - 1"};
  }
  return check_product(features.items * features.rows, features.channels, argument);
}

template <class Context, class View>
status check_view(const View& features, const char* argument) {
  RAGGED3D_TRY(check_shape(features, argument));
  return check_memory<Context>(features.data, shape_of(features).rows * shape_of(features).channels, argument);
}

inline status check_shape(const neighbors_view& neighbors) {
  RAGGED3D_TRY(check_shape(neighbors.batch, neighbors.rows, "neighbors"));
  RAGGED3D_TRY(check_count(neighbors.k, "neighbors"));
  if (neighbors.rows * neighbors.k <= max_rows) return {};
  return {status_code::limit_exceeded, "neighbors", "rows times k must be at most 2^31 - 1"};
}

template <class Context>
status check_neighbors(const Context& ctx, const neighbors_view& neighbors) {
  RAGGED3D_TRY(memory_checks<Context>::context(ctx));
  RAGGED3D_TRY(check_shape(neighbors));
  RAGGED3D_TRY(check_origin(neighbors.origin, "neighbors.origin"));
  RAGGED3D_TRY(check_splits<Context>(neighbors.batch, "neighbors"));
  return check_memory<Context>(neighbors.data.address(), neighbors.rows * neighbors.k, "neighbors");
}

/// A matrix with a number for each index.
template <class Context, class T>
status check_entries(const matrix_view<T>& matrix, const neighbors_view& neighbors, const char* argument) {
  return check_matrix<Context>(matrix, neighbors.rows, neighbors.k, argument,
                               "the shape must be that of the neighbours");
}

/// What has a row of features at the near end of the indices.
enum class row_for { each_row, each_index };

inline std::int64_t target_rows(const neighbors_view& neighbors, row_for what) {
  return what == row_for::each_row ? neighbors.rows : neighbors.rows * neighbors.k;
}

/// Features with the name that errors give them.
template <class View>
struct named {
  const View& view;
  const char* name;
};

template <class View>
named(const View&, const char*) -> named<View>;

/// Checks the neighbours with the features at both their ends, and makes their table.
template <class Features, class Context, class Sources, class Targets>
status read_table(const Context& ctx, const neighbors_view& neighbors, named<Sources> sources, named<Targets> targets,
                  row_for what, neighbor_table& table) {
  static_assert(mixing_backend<Context>::template takes<element_of<Features>>,
                "features must be float or double, or on CUDA __half or __nv_bfloat16");
  RAGGED3D_TRY(check_neighbors(ctx, neighbors));
  RAGGED3D_TRY(check_view<Context>(sources.view, sources.name));
  RAGGED3D_TRY(check_view<Context>(targets.view, targets.name));
  const feature_shape shape = shape_of(sources.view);
  RAGGED3D_TRY(require(
      shape_of(targets.view) == feature_shape{shape.items, target_rows(neighbors, what), shape.channels}, targets.name,
      what == row_for::each_row
          ? "it must have the features' items and channels, and a row for each row of the neighbours"
          : "it must have the features' items and channels, and a row for each index"));
  batch_view batch = neighbors.batch;
  batch_view source_batch = neighbors.source_batch;
  if constexpr (layout_of<Features>::is_channels_first) {
    const auto fits = [&](const batch_view& given) {
      return !given.has_splits() && (given.items() == 1 || given.items() == shape.items);
    };
    RAGGED3D_TRY(require(fits(batch) && fits(source_batch), "neighbors",
                         "channels-first features are a dense batch, so it cannot be divided in another way"));
    batch = source_batch = equal_items(shape.items);
    RAGGED3D_TRY(check_shape(batch, neighbors.rows, "neighbors"));
  }
  RAGGED3D_TRY(require(neighbors.origin == index_origin::packed || !(batch.is_default() || source_batch.is_default()),
                       "neighbors",
                       "indices that count from their item need batch and source_batch; for one cloud, use packed"));
  RAGGED3D_TRY(require(source_batch.items() == batch.items(), "neighbors.source_batch",
                       "the number of batch items must equal that of neighbors.batch"));
  RAGGED3D_TRY(check_shape(source_batch, shape.rows, "neighbors.source_batch"));
  RAGGED3D_TRY(check_splits<Context>(source_batch, "neighbors.source_batch"));
  const auto narrowed = [](std::int64_t size) { return static_cast<std::uint32_t>(size); };
  table = {neighbors.data,
           narrowed(neighbors.rows * neighbors.k),
           narrowed(shape.rows),
           narrowed(neighbors.rows),
           narrowed(neighbors.k),
           neighbors.origin,
           batch,
           source_batch};
  return {};
}

template <class Context>
status report_bad_splits(const Context& ctx, const neighbor_table& table) {
  RAGGED3D_TRY(report_bad_splits(ctx, table.batch, table.rows, bad_neighbor_splits));
  return report_bad_splits(ctx, table.source_batch, table.limit, bad_source_splits);
}

}  // namespace ragged3d::detail
