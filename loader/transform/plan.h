#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "loader/random.h"
#include "loader/transform/transforms.h"

namespace feedrate {

/// Crop, resize, crop and flip along one axis: the source span is scaled to `scaled` pixels, of
/// which the window is kept. Where the window overhangs, the output is black.
struct AxisWarp {
  int source_begin = 0;
  int source_length = 0;
  int scaled = 0;
  int window_begin = 0;
  int window_length = 0;
  bool flip = false;

  static AxisWarp identity(int length) {
    return {.source_length = length, .scaled = length, .window_length = length};
  }
};

struct Warp {
  AxisWarp x;
  AxisWarp y;

  Size size() const { return {.width = x.window_length, .height = y.window_length}; }
};

struct ColorShift {
  enum Kind : std::uint8_t { kBrightness, kContrast, kSaturation, kHue };
  Kind kind;
  /// A factor, or for hue a fraction of a turn.
  float amount;
};

struct Erase {
  Rect area;
  std::array<std::uint8_t, kChannels> color;
};

/// What happens to one sample, with every random choice made. Neighbouring crops, flips and a
/// resize are fused into one warp. The first and the last pass are warps.
struct Plan {
  std::vector<std::variant<Warp, ColorShift, Erase>> passes;
  /// The least that the first warp reduces this image by, whatever the random choices.
  double least_reduction = 1;

  const Warp& first() const { return std::get<Warp>(passes.front()); }
  Size size() const { return std::get<Warp>(passes.back()).size(); }
};

/// Throws BadFile if the transforms cannot apply to an image of this size.
Plan make_plan(const Transforms& transforms, Size image, Random& random);

}  // namespace feedrate
