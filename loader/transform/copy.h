#pragma once

#include <cstdint>

#include "loader/decode/image.h"
#include "loader/transform/plan.h"

// Warps that scale nothing: they crop, pad and flip.
namespace feedrate {

inline bool only_copies(const Warp& warp) {
  return warp.x.scaled == warp.x.source_length && warp.y.scaled == warp.y.source_length;
}

/// The source's pixels that it reads; never empty.
Rect copied_region(const Warp& warp);

/// Gives the bytes that resample() would, several times sooner.
void copy_pixels(const Image& source, const Warp& warp, bool planar, std::uint8_t* out);

}  // namespace feedrate
