// The gradients are registered in C++: from Python, each call would cost more than a small operator takes. They go
// through the dispatcher and use symbolic sizes, so torch.compile can trace them.
//
// An operator runs before its Function's forward(), which gets the results as a last argument and only keeps the books.
// A GPU is busy meanwhile.

#include <ATen/ops/arange.h>
#include <ATen/ops/threshold_backward.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <algorithm>
#include <array>

#include "links.hpp"

namespace ragged3d_torch {
namespace {

using at::Tensor;
using maybe_tensor = std::optional<Tensor>;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using torch::jit::Stack;

/// An operator, called by its arguments' values.
class operator_named {
 public:
  explicit operator_named(const char* name) : op_(c10::Dispatcher::singleton().findSchemaOrThrow(name, "")) {}

  /// Its first result.
  template <class... Arguments>
  Tensor operator()(const Arguments&... arguments) const {
    Stack stack;
    stack.reserve(sizeof...(arguments));
    (stack.emplace_back(arguments), ...);
    op_.callBoxed(stack);
    return stack[0].toTensor();
  }

 private:
  c10::OperatorHandle op_;
};

maybe_tensor if_defined(const Tensor& tensor) { return tensor.defined() ? maybe_tensor(tensor) : std::nullopt; }

/// What backward() returns where only the first of so many arguments has a gradient.
variable_list for_first_of(std::size_t arguments, Tensor gradient) {
  variable_list results(arguments);
  results[0] = std::move(gradient);
  return results;
}

/// Keeps what the gradient of a reduction needs, beside `lists`.
variable_list record_reduction(AutogradContext* ctx, const Stack& results, const Tensor& values, variable_list lists,
                               std::string_view reduction) {
  const Tensor& winners = results[1].toTensor();
  lists.insert(lists.begin(), winners);
  ctx->save_for_backward(std::move(lists));
  ctx->mark_non_differentiable({winners});
  ctx->set_materialize_grads(false);  // It would make zeros for the winners.
  ctx->saved_data["shape"] = values.sym_sizes();
  ctx->saved_data["reduction"] = reduction;
  return {results[0].toTensor(), winners};
}

struct segment_reduce_function : torch::autograd::Function<segment_reduce_function> {
  static variable_list forward(AutogradContext* ctx, const Tensor& values, const Tensor& row_splits,
                               const maybe_tensor& rows, std::string_view reduction, const Stack& results) {
    return record_reduction(ctx, results, values, {row_splits, rows.value_or(Tensor())}, reduction);
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    static const operator_named op("ragged3d::segment_reduce_backward");
    if (!grads[0].defined()) return variable_list(5);
    const variable_list saved = ctx->get_saved_variables();
    return for_first_of(5, op(grads[0], saved[0], ctx->saved_data["shape"], saved[1], if_defined(saved[2]),
                              ctx->saved_data["reduction"]));
  }
};

struct voxel_pool_function : torch::autograd::Function<voxel_pool_function> {
  static variable_list forward(AutogradContext* ctx, const Tensor& features, const Tensor& point_voxels,
                               const c10::SymInt& /*voxels*/, std::string_view reduction, const Stack& results) {
    return record_reduction(ctx, results, features, {point_voxels}, reduction);
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    static const operator_named op("ragged3d::voxel_pool_backward");
    if (!grads[0].defined()) return variable_list(5);
    const variable_list saved = ctx->get_saved_variables();
    return for_first_of(5, op(grads[0], saved[0], ctx->saved_data["shape"], saved[1], ctx->saved_data["reduction"]));
  }
};

struct group_function : torch::autograd::Function<group_function> {
  static Tensor forward(AutogradContext* ctx, const Tensor& features, const Tensor& indices, bool channels_first,
                        const Stack& results) {
    ctx->save_for_backward({indices});
    ctx->saved_data["shape"] = features.sym_sizes();
    ctx->saved_data["channels_first"] = channels_first;
    return results[0].toTensor();
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    static const operator_named op("ragged3d::group_backward");
    return for_first_of(
        4, op(grads[0], ctx->saved_data["shape"], ctx->get_saved_variables()[0], ctx->saved_data["channels_first"]));
  }
};

struct interpolate_function : torch::autograd::Function<interpolate_function> {
  static Tensor forward(AutogradContext* ctx, const Tensor& features, const Tensor& weights, const Tensor& indices,
                        bool channels_first, const Stack& results) {
    ctx->save_for_backward({weights.requires_grad() ? features : Tensor(), weights, indices});
    ctx->saved_data["shape"] = features.sym_sizes();
    ctx->saved_data["channels_first"] = channels_first;
    return results[0].toTensor();
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    static const operator_named for_features("ragged3d::three_interpolate_backward");
    static const operator_named for_weights("ragged3d::three_interpolate_weights_backward");
    const variable_list saved = ctx->get_saved_variables();
    const c10::IValue channels_first = ctx->saved_data["channels_first"];
    variable_list results(5);
    if (ctx->needs_input_grad(0)) {
      results[0] = for_features(grads[0], ctx->saved_data["shape"], saved[1], saved[2], channels_first);
    }
    if (ctx->needs_input_grad(1)) results[1] = for_weights(grads[0], saved[0], saved[2], channels_first);
    return results;
  }
};

struct sparse_conv_function : torch::autograd::Function<sparse_conv_function> {
  static Tensor forward(AutogradContext* ctx, const Tensor& features, const Tensor& filters, const maybe_tensor& bias,
                        const maybe_tensor& residual, bool relu, const link_tensors& links,
                        const c10::IValue& link_numbers, bool transposed, const Stack& results) {
    const Tensor& out = results[0].toTensor();
    variable_list saved{features, filters, relu ? out : Tensor()};
    // Sites keep their maps, so training may meet one that was built in inference mode, which autograd would refuse.
    for (const maybe_tensor link : links) {
      saved.push_back(link && link->is_inference() ? link->clone() : link.value_or(Tensor()));
    }
    ctx->save_for_backward(std::move(saved));
    ctx->saved_data["link_numbers"] = link_numbers;
    ctx->saved_data["options"] = std::array{transposed, bias.has_value(), residual.has_value()};
    return out;
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    static const operator_named for_features("ragged3d::sparse_conv_backward");
    static const operator_named for_filters("ragged3d::sparse_conv_filters_backward");
    static const operator_named reduce("ragged3d::segment_reduce");
    const variable_list saved = ctx->get_saved_variables();
    const auto [transposed, has_bias, has_residual] = ctx->saved_data["options"].to<std::array<bool, 3>>();
    const c10::IValue link_numbers = ctx->saved_data["link_numbers"];
    link_tensors links;
    for (std::size_t i = 3; i < saved.size(); ++i) links.push_back(if_defined(saved[i]));
    const Tensor grad = saved[2].defined() ? at::threshold_backward(grads[0], saved[2], 0) : grads[0].contiguous();

    variable_list results(9);
    if (ctx->needs_input_grad(0)) results[0] = for_features(grad, saved[1], links, link_numbers, transposed);
    if (ctx->needs_input_grad(1)) {
      results[1] = for_filters(grad, saved[0], saved[1].sym_sizes(), links, link_numbers, transposed);
    }
    // Rows past a map's last split are 0 whatever the bias and the residual.
    maybe_tensor splits;
    if (links.size() == map_links::count) {
      splits = links.get(transposed ? map_links::input_splits : map_links::output_splits);
    }
    if (has_bias && ctx->needs_input_grad(2)) {
      results[2] = (splits ? reduce(grad, splits, maybe_tensor(), "sum") : grad).sum(0);
    }
    // Only arguments that are given have a number there.
    if (has_residual && ctx->needs_input_grad(has_bias ? 3 : 2)) {
      results[3] = splits
                       ? grad.masked_fill(
                             at::arange(grad.sym_size(0), splits->options()).ge(splits->select(0, -1)).unsqueeze(1), 0)
                       : grad;
    }
    return results;
  }
};

/// Runs the operator, and hands Function::apply() its arguments, as `Arguments`, and its results. Where no argument has
/// a gradient of either kind it skips that, which takes microseconds.
template <class Function, class... Arguments>
class autograd_kernel {
 public:
  static torch::CppFunction make() { return torch::CppFunction::makeFromBoxedFunction<run>(); }

 private:
  static void run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const auto given = torch::jit::last(*stack, sizeof...(Arguments));
    const auto is_tracked = [](const c10::IValue& value) {
      if (!value.isTensor()) return false;
      return (at::GradMode::is_enabled() && value.toTensor().requires_grad()) || value.toTensor()._fw_grad(0).defined();
    };
    const Stack arguments = std::any_of(given.begin(), given.end(), is_tracked) ? given.vec() : Stack();
    {
      const at::AutoDispatchBelowADInplaceOrView below;
      op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
    }
    if (arguments.empty()) return;
    const Stack results = torch::jit::pop(*stack, op.schema().returns().size());
    const variable_list tracked{apply(arguments, results, std::index_sequence_for<Arguments...>{})};
    stack->insert(stack->end(), tracked.begin(), tracked.end());
  }

  template <std::size_t... Places>
  static auto apply(const Stack& arguments, const Stack& results, std::index_sequence<Places...> /*places*/) {
    return Function::apply(arguments[Places].to<Arguments>()..., results);
  }
};

TORCH_LIBRARY_IMPL(ragged3d, Autograd, library) {
  library.impl("segment_reduce",
               autograd_kernel<segment_reduce_function, Tensor, Tensor, maybe_tensor, std::string>::make());
  library.impl("voxel_pool", autograd_kernel<voxel_pool_function, Tensor, Tensor, c10::SymInt, std::string>::make());
  library.impl("group", autograd_kernel<group_function, Tensor, Tensor, bool>::make());
  library.impl("three_interpolate", autograd_kernel<interpolate_function, Tensor, Tensor, Tensor, bool>::make());
  library.impl("sparse_conv", autograd_kernel<sparse_conv_function, Tensor, Tensor, maybe_tensor, maybe_tensor, bool,
                                              link_tensors, c10::IValue, bool>::make());
}

}  // namespace
}  // namespace ragged3d_torch
