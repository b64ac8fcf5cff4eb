#pragma once

#include <vector>

#include "loader/device/batch.h"
#include "probes/training/network.h"

namespace feedrate {

/// Trains a network by SGD with momentum, under autocast on a GPU.
class Trainer {
 public:
  explicit Trainer(Network network);

  /// Forward, backward and update. Returns the loss, which makes it wait for the device.
  double step(const Batch& batch);

 private:
  Network network_;
  std::vector<at::Tensor> velocities_;
};

}  // namespace feedrate
