#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace ragged3d {

enum class status_code {
  ok,
  invalid_argument,   ///< A shape, pointer or option is wrong. Nothing was written.
  invalid_data,       ///< The contents of an array are wrong, such as row splits that fall.
  limit_exceeded,     ///< A size is past a documented limit. Nothing was written.
  out_of_memory,      ///< An allocator returned null.
  capacity_exceeded,  ///< A bounded output was too small, and holds only what fitted.
  cuda_error,         ///< The CUDA runtime failed; see status::cuda_error().
};

/// The outcome of a call. It allocates nothing until message() is asked for.
class [[nodiscard]] status {
 public:
  constexpr status() = default;

  /// `argument` and `reason` must outlive the status, as string literals do.
  constexpr status(status_code code, const char* argument, const char* reason, int cuda_error = 0)
      : code_(code), cuda_error_(cuda_error), argument_(argument), reason_(reason) {}

  [[nodiscard]] constexpr bool ok() const { return code_ == status_code::ok; }
  [[nodiscard]] constexpr status_code code() const { return code_; }

  /// The cudaError_t behind status_code::cuda_error, else 0.
  [[nodiscard]] constexpr int cuda_error() const { return cuda_error_; }

  /// The two parts of message(), for a wrapper whose arguments have other names.
  [[nodiscard]] constexpr const char* argument() const { return argument_; }
  [[nodiscard]] constexpr const char* reason() const { return reason_; }

  /// One line that names the argument and what is wrong with it: "points: dims must be 1, 2 or 3".
  [[nodiscard]] std::string message() const { return ok() ? "ok" : std::string(argument_) + ": " + reason_; }

  /// Throws ragged3d::error unless ok().
  void throw_if_error() const;

 private:
  status_code code_ = status_code::ok;
  int cuda_error_ = 0;
  const char* argument_ = "";
  const char* reason_ = "";
};

/// What status::throw_if_error() throws. what() is the status's message.
class error : public std::runtime_error {
 public:
  explicit error(const status& cause) : std::runtime_error(cause.message()), cause_(cause) {}
  [[nodiscard]] const status& cause() const { return cause_; }

 private:
  status cause_;
};

inline void status::throw_if_error() const {
  if (ok()) return;
#ifdef __cpp_exceptions
  throw error(*this);
#else
  std::terminate();
#endif
}

}  // namespace ragged3d
