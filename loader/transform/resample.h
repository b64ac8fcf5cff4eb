#pragma once

#include <cstdint>
#include <vector>

#include "loader/decode/image.h"
#include "loader/transform/filter.h"

namespace feedrate {

/// Writes the filtered image to `out`, as RGB pixels or, if `planar`, as three planes. `source`
/// must cover what the filters read. Every SIMD target gives the same bytes.
void resample(const Image& source, const Filter& x, const Filter& y, bool planar, std::uint8_t* out,
              std::vector<std::uint8_t>& scratch);

}  // namespace feedrate
