#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace examples {

inline void throw_if_failed(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(result));
}

/// Empty if it can.
inline std::string why_cuda_cannot_run() {
  int devices = 0;
  const cudaError_t result = cudaGetDeviceCount(&devices);
  return result == cudaSuccess ? "" : std::string("no usable GPU (") + cudaGetErrorString(result) + ")";
}

/// Device memory that is kept when it shrinks and is never filled, as a framework's caching allocator would give it.
template <class T>
class device_array {
 public:
  device_array() = default;
  explicit device_array(const std::vector<T>& values) { assign(values); }
  device_array(const device_array&) = delete;
  device_array& operator=(const device_array&) = delete;
  ~device_array() { cudaFree(data_); }

  /// The contents are lost.
  T* resize(std::int64_t size) {
    size_ = static_cast<std::size_t>(size);
    if (size_ > capacity_) {
      throw_if_failed(cudaFree(data_));
      data_ = nullptr;
      capacity_ = 0;
      throw_if_failed(cudaMalloc(&data_, size_ * sizeof(T)));
      capacity_ = size_;
    }
    return data_;
  }

  void assign(const std::vector<T>& values) {
    resize(static_cast<std::int64_t>(values.size()));
    throw_if_failed(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    throw_if_failed(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

  [[nodiscard]] T* data() const { return data_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace examples
