#include "autocast.hpp"

#include <ATen/autocast_mode.h>

namespace ragged3d_torch {
namespace {

template <c10::DeviceType Device>
void cast_and_call(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(at::autocast::get_autocast_dispatch_key_from_device_type(Device));
  const bool is_lowered = Device == c10::kCUDA && op.operator_name().name == "ragged3d::sparse_conv";
  const at::ScalarType type = is_lowered ? at::autocast::get_autocast_dtype(Device) : at::kFloat;
  const auto& arguments = op.schema().arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i].name();
    const bool stays =
        name == "attributes" || (Device == c10::kCUDA && !is_lowered && (name == "features" || name == "values"));
    c10::IValue& value = torch::jit::peek(*stack, i, arguments.size());
    if (value.isTensor() && !stays) value = at::autocast::cached_cast(type, value.toTensor(), Device);
  }
  op.callBoxed(stack);
}

}  // namespace

torch::CppFunction autocast_kernel(c10::DeviceType device) {
  return device == c10::kCPU ? torch::CppFunction::makeFromBoxedFunction<cast_and_call<c10::kCPU>>()
                             : torch::CppFunction::makeFromBoxedFunction<cast_and_call<c10::kCUDA>>();
}

}  // namespace ragged3d_torch
