#pragma once

#include "loader/decode/codec.h"

namespace feedrate {

/// How to turn stored pixels upright: mirror them, then swap the axes.
struct Orientation {
  bool mirror_x = false;
  bool mirror_y = false;
  bool swap_axes = false;

  bool upright() const { return !mirror_x && !mirror_y && !swap_axes; }
  Size turned(Size stored) const {
    return swap_axes ? Size{.width = stored.height, .height = stored.width} : stored;
  }
};

/// Upright if the block is damaged or has no orientation.
Orientation exif_orientation(Bytes exif);

void turn_upright(const Image& stored, Orientation orientation, Image& out);

}  // namespace feedrate
