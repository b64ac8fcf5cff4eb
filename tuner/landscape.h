#pragma once

#include "tuner/search.h"

namespace feedrate {

/// What the search believes around `recommended`, small enough to store and draw.
Landscape landscape_of(Search& search, const Grid& grid, Point recommended);

}  // namespace feedrate
