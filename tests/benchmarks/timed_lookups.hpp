#pragma once

// kNN in an index that is already built, as a scan is matched to a map.

#include "peers/search_peers.hpp"

namespace benchmark {

template <class Device>
struct timed_lookups {
  /// Both clouds are one item.
  static measurement run(const examples::settings& how, const cloud& points, const cloud& queries,
                         const lookup_case& asked);
};

}  // namespace benchmark
