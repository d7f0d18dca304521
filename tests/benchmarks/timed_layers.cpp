#include "timed_layers.hpp"

#include "support/timed_job.hpp"

namespace benchmark {
namespace {

using layer_device = examples::cpu_device;

template <class Run>
measurement with_feature_type(conv_type /*type*/, const Run& run) {
  return run(float{});
}

struct replayer {
  static constexpr int calls = 1;

  template <class Call>
  ragged3d::status run(const Call& call) {
    return call();
  }
};

}  // namespace
}  // namespace benchmark

#include "timed_layers.inl"

template struct benchmark::timed_layers<examples::cpu_device>;
