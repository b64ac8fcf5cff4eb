#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "loader/decode/image.h"

// Each transform means what its namesake in torchvision means, with the same defaults.
namespace feedrate {

using Range = std::array<double, 2>;

struct RandomResizedCrop {
  Size size;
  Range scale{0.08, 1.0};
  Range ratio{3.0 / 4, 4.0 / 3};
};

struct Resize {
  /// One number is the shorter side's length, and keeps the aspect ratio.
  std::variant<int, Size> size;
};

struct CenterCrop {
  Size size;
};

struct RandomCrop {
  Size size;
  /// Black pixels added on every side first.
  int padding = 0;
};

/// RandomHorizontalFlip, or RandomVerticalFlip.
struct Flip {
  double p = 0.5;
  bool vertical = false;
};

struct ColorJitter {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;
};

/// RandomErasing with the value 0: black, or the mean colour if it follows Normalize.
struct Cutout {
  double p = 0.5;
  Range scale{0.02, 0.33};
  Range ratio{0.3, 3.3};
};

/// Applies to float output, which is otherwise in [0, 1]. The defaults are ImageNet's.
struct Normalize {
  std::array<double, kChannels> mean{0.485, 0.456, 0.406};
  std::array<double, kChannels> std{0.229, 0.224, 0.225};
};

using Transform = std::variant<RandomResizedCrop, Resize, CenterCrop, RandomCrop, Flip, ColorJitter,
                               Cutout, Normalize>;
using Transforms = std::vector<Transform>;

constexpr int kMaxSide = 16384;

/// "train", "eval" or "none", for square images of `size`.
Transforms transform_preset(const std::string& name, int size = 224);

/// Throws std::invalid_argument for values out of range or an order that cannot be run.
void validate(const Transforms& transforms);

/// The Normalize among `transforms`, or one that changes nothing.
Normalize normalization(const Transforms& transforms);

}  // namespace feedrate
