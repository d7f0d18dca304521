#pragma once

// The gradient for the filters. A block sums one square tile of one part. A part takes every n-th stage of its tap's
// pairs, so that all the blocks move through the rows together, and find them in the L2 cache.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ragged3d/convolution/detail/gpu/partial_sums.cuh"
#include "ragged3d/convolution/detail/gpu/rows.cuh"
#include "ragged3d/convolution/detail/gpu/tap_pairs.cuh"
#include "ragged3d/core/context.cuh"

namespace ragged3d::detail::gpu {

template <class F>
struct gradient_plan {
  tap_pairs<weight_t<F>> pairs;
  row_reader<F> features;
  row_reader<F> gradient;
  partial_sums<F> partials;
};

/// The rows of one operand for as many pairs as one product is deep, `Side` channels of each.
template <class F, std::uint32_t Side>
struct pair_rows {
  static constexpr std::uint32_t pairs = chunk_bytes / sizeof(F);
  static constexpr std::uint32_t packs = Side * sizeof(F) / pack_bytes;

  /// The padding spreads what column() reads over all the banks.
  feature_pack<F> rows[pairs][packs + (sizeof(F) == 2 ? 1 : 2)];

  /// The operand of a product for the 8 channels from `first` on: each lane has some pairs of its quad's channel.
  [[nodiscard]] RAGGED3D_DEVICE feature_pack<F> column(std::uint32_t first) const {
    if constexpr (sizeof(F) == 2) {
      feature_pack<F> made;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(made.words[0]), "=r"(made.words[1]), "=r"(made.words[2]), "=r"(made.words[3])
                   : "r"(shared_address(&rows[lane_id()][first / 8]))
                   : "memory");
      return made;
    } else {
      return feature_pack<F>::of(
          [&](int i) { return reinterpret_cast<const F*>(rows[i * quad_size + lane_in_quad()])[first + quad_id()]; });
    }
  }
};

template <class F, std::uint32_t Side>
struct gradient_tile {
  static constexpr std::uint32_t threads = 4 * warp_size;
  static constexpr std::uint32_t stages = Side == 128 ? 3 : 4;
  static constexpr std::uint32_t blocks_per_multiprocessor = Side == 32 ? 8 : Side * sizeof(weight_t<F>) == 256 ? 4 : 2;

  using operand = pair_rows<F, Side>;
  struct stage {
    operand features;
    operand gradient;
  };

  /// The pairs that one thread helps to copy for a stage.
  struct copy_share {
    static constexpr std::uint32_t count = operand::pairs * operand::packs / threads;

    uint2 rows[count];
    std::uint32_t first_pair;

    RAGGED3D_DEVICE static std::uint32_t place_of(std::uint32_t i) {
      return (i * threads + threadIdx.x) / operand::packs;
    }

    RAGGED3D_DEVICE copy_share(const tap_pairs<weight_t<F>>& pairs, range of_stage) : first_pair(of_stage.begin) {
#pragma unroll
      for (std::uint32_t i = 0; i < count; ++i) {
        rows[i] =
            place_of(i) < of_stage.size() ? pairs.rows_of(first_pair + place_of(i)) : uint2{UINT32_MAX, UINT32_MAX};
      }
    }

    /// `tile` counts in tiles along the depth and the columns.
    RAGGED3D_DEVICE void copy(const gradient_plan<F>& plan, uint2 tile, stage& to) const {
      const std::uint32_t pack = threadIdx.x % operand::packs;
      const bool is_weighted = plan.pairs.weights != nullptr;
      const auto copy_rows = [&](const row_reader<F>& from, bool are_targets, operand& into) {
        const std::uint32_t of_row = (are_targets ? tile.y : tile.x) * operand::packs + pack;
        const auto row_at = [&](std::uint32_t i) {
          return static_cast<std::int32_t>(are_targets ? rows[i].y : rows[i].x);
        };
        if (from.are_vectors() && (are_targets || !is_weighted)) {
#pragma unroll
          for (std::uint32_t i = 0; i < count; ++i) from.copy_vector(row_at(i), of_row, &into.rows[place_of(i)][pack]);
          return;
        }
#pragma unroll
        for (std::uint32_t i = 0; i < count; ++i) {
          auto values =
              from.are_vectors() ? from.load_vector(row_at(i), of_row) : from.load_elements(row_at(i), of_row);
          if (!are_targets && is_weighted && row_at(i) != no_index) {
            values = scaled<F>(values, plan.pairs.weight_of(first_pair + place_of(i)));
          }
          into.rows[place_of(i)][pack] = values;
        }
      };
      copy_rows(plan.features, false, to.features);
      copy_rows(plan.gradient, true, to.gradient);
    }
  };
};

/// Stores a warp's sums in a matrix, or adds them to it, and clears them.
template <class Sum, std::uint32_t Strips, std::uint32_t Products>
RAGGED3D_DEVICE void move_sums(Sum (&sums)[Strips][Products][4], bool adds, Sum* corner, std::uint32_t pitch) {
  using two_sums = pack<Sum, 2>;
#pragma unroll
  for (std::uint32_t i = 0; i < 2 * Strips; ++i) {
    auto* const row = reinterpret_cast<two_sums*>(corner + (8 * i + quad_id()) * pitch) + lane_in_quad();
    two_sums earlier[Products];
#pragma unroll
    for (std::uint32_t j = 0; j < Products; ++j) earlier[j] = adds ? row[j * quad_size] : two_sums{};
#pragma unroll
    for (std::uint32_t j = 0; j < Products; ++j) {
      Sum* const own = sums[i / 2][j] + i % 2 * 2;
      row[j * quad_size] = two_sums::of([&](int k) { return earlier[j][k] + own[k]; });
      own[0] = own[1] = 0;
    }
  }
}

/// Each of four warps has a quarter of the tile.
template <class Product, std::uint32_t Side>
__global__ void __launch_bounds__(gradient_tile<typename Product::feature, Side>::threads,
                                  gradient_tile<typename Product::feature, Side>::blocks_per_multiprocessor)
    sum_parts(const __grid_constant__ gradient_plan<typename Product::feature> plan) {
  using F = typename Product::feature;
  using shape = gradient_tile<F, Side>;
  auto* const ring = dynamic_shared<typename shape::stage>();
  await_previous_kernel();

  const partial_sums<F>& partials = plan.partials;
  const std::uint32_t part = blockIdx.x / partials.tiles();
  const std::uint32_t column_tiles = partials.pitch() / Side;
  const uint2 tile{blockIdx.x % partials.tiles() / column_tiles, blockIdx.x % column_tiles};
  const std::uint32_t tap =
      last_that(partials.sizes.taps + 1, [&](std::uint32_t i) { return partials.first_parts[i] <= part; });
  if (tap == partials.sizes.taps) return;
  const std::uint32_t stride = (partials.first_parts[tap + 1] - partials.first_parts[tap]) * shape::operand::pairs;
  const auto end = static_cast<std::uint32_t>(plan.pairs.splits[tap + 1]);
  const auto begin =
      static_cast<std::uint32_t>(plan.pairs.splits[tap]) + (part - partials.first_parts[tap]) * shape::operand::pairs;
  const auto share_of = [&](std::uint32_t stage) {
    return typename shape::copy_share(plan.pairs, {lesser(begin + stage * stride, end), end});
  };

  const std::uint32_t first_row = threadIdx.x / warp_size / 2 * (Side / 2);
  const std::uint32_t first_column = threadIdx.x / warp_size % 2 * (Side / 2);
  typename Product::sum sums[Side / 32][Side / 16][4] = {};
  auto* const corner = partials.sums + part * partials.part_size() +
                       std::size_t{tile.x * Side + first_row} * partials.pitch() + tile.y * Side + first_column;
  // A part without pairs takes a stage of zeros.
  const std::uint32_t own_stages = greater(divide_up(end - lesser(begin, end), stride), 1U);
  constexpr std::uint32_t lead = shape::stages - 1;
  auto share = share_of(0);
  for (std::uint32_t copied = 0; copied < own_stages + lead; ++copied) {
    await_copies<lead - 1>();
    __syncthreads();
    if (copied < own_stages) share.copy(plan, tile, ring[copied % shape::stages]);
    commit_copies();
    share = share_of(copied + 1);
    if (copied < lead) continue;
    const auto& ready = ring[(copied - lead) % shape::stages];
    feature_pack<F> rows[Side / 16];
#pragma unroll
    for (std::uint32_t i = 0; i < Side / 16; ++i) rows[i] = ready.features.column(first_row + 8 * i);
#pragma unroll
    for (std::uint32_t j = 0; j < Side / 16; ++j) {
      const feature_pack<F> columns = ready.gradient.column(first_column + 8 * j);
#pragma unroll
      for (std::uint32_t i = 0; i < Side / 32; ++i) Product::add(sums[i][j], rows[2 * i], rows[2 * i + 1], columns);
    }
    // Sums move to memory now and then, since a tensor core rounds each addition toward zero.
    constexpr std::uint32_t run = 2 * longest_sum;
    const std::uint32_t summed = copied - lead + 1;
    if (summed % run == 0 || summed == own_stages) {
      move_sums(sums, summed > run, corner, partials.pitch());
    }
  }
}

/// Calls work(`side` as an integral_constant).
template <class F, class Work>
auto with_gradient_side(std::uint32_t side, const Work& work) {
  if constexpr (sizeof(F) == 2) {
    if (side == 128) return work(std::integral_constant<std::uint32_t, 128>{});
  }
  return side == 64 ? work(std::integral_constant<std::uint32_t, 64>{})
                    : work(std::integral_constant<std::uint32_t, 32>{});
}

template <class F, class Out>
status sum_pairs(const cuda_context& ctx, const tap_pairs<weight_t<F>>& pairs, bool mirrors_taps,
                 const filter_gradient_job<F, Out>& job, const partial_sums<F>& partials) {
  if (job.sizes.elements() == 0) return {};
  RAGGED3D_TRY(launch(deal_parts<F>, {1, warp_size, launch_kind::early}, ctx.stream(), pairs.splits, partials));
  const gradient_plan<F> plan{pairs, row_reader<F>(job.features), row_reader<F>(job.gradient), partials};
  RAGGED3D_TRY(with_product<F>(job.allows_tf32, [&](auto product) {
    return with_gradient_side<F>(partials.side, [&](auto side) {
      using tile = gradient_tile<F, decltype(side)::value>;
      const launch_shape shape{partials.parts * partials.tiles(), tile::threads, launch_kind::early,
                               tile::stages * sizeof(typename tile::stage)};
      return launch(sum_parts<decltype(product), decltype(side)::value>, shape, ctx.stream(), plan);
    });
  }));
  const std::uint32_t lanes_log2 = partials.parts > 8 * job.sizes.taps ? 2 : 0;
  return launch(add_parts<F, Out>, threads_for(job.sizes.elements() << lanes_log2).early(), ctx.stream(), partials,
                lanes_log2, mirrors_taps, job.adds_to_out, job.out);
}

}  // namespace ragged3d::detail::gpu
