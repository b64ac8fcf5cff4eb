#pragma once

#include <string>
#include <string_view>

#include "loader/options.h"
#include "loader/transform/painter.h"

namespace feedrate {

/// All that decides a sample's bytes, besides its file and the epoch.
struct Recipe {
  LoaderOptions options;
  Size size;
  PixelFormat format;

  std::string serialize() const;
  static Recipe parse(std::string_view text);
};

}  // namespace feedrate
