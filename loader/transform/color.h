#pragma once

#include "loader/decode/image.h"
#include "loader/transform/plan.h"

namespace feedrate {

/// In place, as torchvision's adjust_brightness, _contrast, _saturation or _hue on uint8.
void shift_color(Image& image, ColorShift shift);

}  // namespace feedrate
