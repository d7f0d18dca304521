#pragma once

// What the tests of every operator need to make a call and judge its status.

#include <cstdint>
#include <string>

#include "support/buffer.hpp"
#include "support/random_clouds.hpp"

namespace testing {

inline ragged3d::batch_view backend_splits(const std::int64_t* splits, std::int64_t items) {
  return backend_space() == ragged3d::memory_space::host ? ragged3d::host_splits(splits, items)
                                                         : ragged3d::device_splits(splits, items);
}

#define REQUIRE_OK(...) REQUIRE((__VA_ARGS__).message() == "ok")

/// Requires a status with this code, whose message begins by naming the argument.
inline void require_error(const ragged3d::status& result, ragged3d::status_code code, const std::string& argument) {
  CAPTURE(result.message());
  REQUIRE(result.code() == code);
  REQUIRE(result.message().substr(0, argument.size() + 2) == argument + ": ");
}

/// Requires that call() reports a request that gave null, or passes on its exception, and gives all its scratch back.
template <class Call>
void require_out_of_memory(const checked_scratch& scratch, const std::string& argument, const Call& call) {
  if (scratch.throws) {
    REQUIRE_THROWS_AS(call(), checked_scratch::failure);
  } else {
    require_error(call(), ragged3d::status_code::out_of_memory, argument);
  }
  CHECK(scratch.has_all_back());
}

/// A copy of a cloud in the back end's memory.
template <class T>
struct resident {
  explicit resident(const cloud<T>& source, std::size_t guard_bytes = 256 + sizeof(T))
      : values(source.values, guard_bytes),
        splits(source.splits),
        view{values.data(), source.rows(), source.dims, source.columns,
             source.splits.empty() ? ragged3d::batch_view{} : backend_splits(splits.data(), splits.size() - 1)} {}

  buffer<T> values;
  buffer<std::int64_t> splits;
  ragged3d::points_view<T> view;
};

}  // namespace testing
