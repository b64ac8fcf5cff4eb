#pragma once

#include <ATen/core/Tensor.h>

namespace feedrate {

/// Stays intact for as long as it is kept, even after its loader is gone.
struct Batch {
  /// NCHW.
  at::Tensor images;
  /// int64, on the images' device; -1 where the data has no classes.
  at::Tensor labels;
};

}  // namespace feedrate
