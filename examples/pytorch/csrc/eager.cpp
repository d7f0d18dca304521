// Eager calls from Python. They go through the dispatcher as those of torch.ops do, which takes longer to read a call's
// arguments than a small operator takes to run. Here only the plain types are read, and torch.ops gets any other call:
// one with a subclass of Tensor, a symbolic size, a function mode, or a mistake for it to name.

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/python_variable.h>

#include <optional>

namespace ragged3d_torch {
namespace {

std::optional<c10::IValue> plain_value(PyObject* given, const c10::Type& type);

std::optional<c10::IValue> plain_list(PyObject* given, const c10::TypePtr& element_type) {
  if (!PyTuple_Check(given) && !PyList_CheckExact(given)) return std::nullopt;
  const at::ArrayRef<PyObject*> elements(PySequence_Fast_ITEMS(given), PySequence_Fast_GET_SIZE(given));
  c10::impl::GenericList list(element_type);
  list.reserve(elements.size());
  for (PyObject* const element : elements) {
    std::optional<c10::IValue> value = plain_value(element, *element_type);
    if (!value) return std::nullopt;
    list.push_back(std::move(*value));
  }
  return list;
}

std::optional<c10::IValue> plain_value(PyObject* given, const c10::Type& type) {
  using kind = c10::TypeKind;
  const kind wanted = type.kind();
  if (wanted == kind::OptionalType && given == Py_None) return c10::IValue();
  if (wanted == kind::OptionalType) return plain_value(given, *type.containedType(0));
  if (wanted == kind::ListType) return plain_list(given, type.containedType(0));
  if (wanted == kind::TensorType && THPVariable_CheckExact(given)) return THPVariable_Unpack(given);
  if (wanted == kind::BoolType && PyBool_Check(given)) return given == Py_True;
  if (wanted == kind::StringType && PyUnicode_CheckExact(given)) return py::cast<std::string>(given);
  if ((wanted == kind::FloatType || wanted == kind::NumberType) && PyFloat_CheckExact(given)) {
    return PyFloat_AS_DOUBLE(given);
  }
  if (!PyLong_CheckExact(given)) return std::nullopt;
  int overflow = 0;
  const std::int64_t whole = PyLong_AsLongLongAndOverflow(given, &overflow);
  if (overflow == 0 && wanted == kind::FloatType) return static_cast<double>(whole);
  if (overflow == 0 && (wanted == kind::IntType || wanted == kind::NumberType)) return whole;
  return std::nullopt;
}

std::optional<torch::jit::Stack> plain_arguments(const c10::FunctionSchema& schema, const py::args& given) {
  if (given.size() != schema.arguments().size() || at::impl::torch_function_mode_enabled()) return std::nullopt;
  torch::jit::Stack stack;
  stack.reserve(given.size());
  for (const py::handle argument : given) {
    std::optional<c10::IValue> value = plain_value(argument.ptr(), *schema.arguments()[stack.size()].type());
    if (!value) return std::nullopt;
    stack.push_back(std::move(*value));
  }
  return stack;
}

/// Every operator's results are tensors.
py::object python_results(torch::jit::Stack& stack) {
  if (stack.empty()) return py::none();
  if (stack.size() == 1) return py::cast(std::move(stack[0]).toTensor());
  py::tuple results(stack.size());
  for (std::size_t i = 0; i < stack.size(); ++i) results[i] = std::move(stack[i]).toTensor();
  return results;
}

/// A function that does what `general`, an operator of torch.ops, does.
py::cpp_function eager(py::object general) {
  const std::string name = py::str(general.attr("name")());
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
  return [op, general = std::move(general)](const py::args& given) -> py::object {
    HANDLE_TH_ERRORS
    std::optional<torch::jit::Stack> stack = plain_arguments(op.schema(), given);
    if (!stack) return general(*given);
    {
      const py::gil_scoped_release for_other_threads;
      op.callBoxed(*stack);
    }
    return python_results(*stack);
    END_HANDLE_TH_ERRORS_PYBIND
  };
}

}  // namespace
}  // namespace ragged3d_torch

PYBIND11_MODULE(operators, package) { package.def("eager", ragged3d_torch::eager); }
