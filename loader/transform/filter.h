#pragma once

#include <cstdint>
#include <vector>

#include "loader/transform/plan.h"

namespace feedrate {

/// Which source pixels make each output pixel along one axis, by Pillow's antialiased bilinear
/// filter. It keeps its memory between uses.
struct Filter {
  static constexpr int kWeightBits = 15;

  struct Taps {
    int first;
    int count;  // zero for padding
    int weights_at;
  };

  /// For a source that was decoded at 1/`shrink` of the size that `axis` speaks of.
  void build(const AxisWarp& axis, int shrink);

  std::vector<Taps> outputs;
  std::vector<std::int16_t> weights;
  /// The source pixels that are read; never empty.
  int begin = 0;
  int end = 0;
};

}  // namespace feedrate
