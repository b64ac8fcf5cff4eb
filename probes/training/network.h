#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace feedrate {

struct Network {
  std::vector<at::Tensor> parameters;
  /// From NCHW images to class scores, in training mode.
  std::function<at::Tensor(const at::Tensor&)> forward;
};

/// "resnet18" and "resnet50" are laid out as torchvision's; "small" suits a CPU.
Network make_network(const std::string& name, std::int64_t classes, c10::Device device,
                     bool channels_last);

}  // namespace feedrate
