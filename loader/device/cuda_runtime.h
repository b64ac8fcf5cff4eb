#pragma once

#include <c10/core/Device.h>

#include <cstddef>

// The few CUDA calls that LibTorch's device-generic API lacks. They are looked up in the runtime
// that LibTorch has loaded, so the build needs no CUDA toolkit. All throw std::runtime_error.
namespace feedrate {

/// Keeps host memory page-locked, so that copies from it do not block.
class PinnedMemory {
 public:
  PinnedMemory(void* data, std::size_t bytes, c10::Device device);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

 private:
  void* data_;
  c10::Device device_;
  int owner_;
};

struct DeviceMemory {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
};

DeviceMemory device_memory(c10::Device device);

}  // namespace feedrate
