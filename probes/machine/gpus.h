#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/records/machine.h"

namespace feedrate {

/// The GPUs that CUDA would show this process, asked of NVML, which opens no CUDA context.
/// There are none without NVIDIA's driver.
class Gpus {
 public:
  Gpus();
  Gpus(const Gpus&) = delete;
  Gpus& operator=(const Gpus&) = delete;
  ~Gpus();

  /// In the order of CUDA_VISIBLE_DEVICES.
  std::vector<Gpu> list() const;

  /// From 0 to 1. Absent under MIG.
  std::optional<double> utilization(std::size_t index) const;

 private:
  using Handle = void*;

  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const;
  std::string text(const char* name, Handle device) const;
  std::vector<Handle> instances(Handle device) const;
  std::optional<Handle> find(const std::string& entry, const std::vector<Handle>& all) const;

  void* library_;
  bool started_;
  std::vector<Handle> visible_;
};

}  // namespace feedrate
