#include "loader/decode/orientation.h"

#include <algorithm>
#include <string_view>

namespace feedrate {

Orientation exif_orientation(Bytes exif) {
  // JPEG always has this before the TIFF header, and WebP at times.
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  if (exif.size() > kPrefix.size() && std::equal(kPrefix.begin(), kPrefix.end(), exif.begin())) {
    exif = exif.subspan(kPrefix.size());
  }
  const bool big_endian = !exif.empty() && exif.front() == 'M';
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && at + bytes <= exif.size(); ++i) {
      value = (value << 8) | exif[at + (big_endian ? i : bytes - 1 - i)];
    }
    return value;
  };
  constexpr std::size_t kOrientationTag = 0x0112;
  constexpr std::size_t kEntryBytes = 12;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) {
      const std::size_t code = number(entry + 8, 2);
      return {.mirror_x = code == 2 || code == 3 || code == 7 || code == 8,
              .mirror_y = code == 3 || code == 4 || code == 6 || code == 7,
              .swap_axes = code >= 5 && code <= 8};
    }
  }
  return {};
}

void turn_upright(const Image& stored, Orientation orientation, Image& out) {
  const Size size = stored.size();
  out.reset(orientation.turned(size));
  for (int y = 0; y < size.height; ++y) {
    const int row = orientation.mirror_y ? size.height - 1 - y : y;
    for (int x = 0; x < size.width; ++x) {
      const int column = orientation.mirror_x ? size.width - 1 - x : x;
      std::copy_n(stored.at(x, y), kChannels,
                  orientation.swap_axes ? out.at(row, column) : out.at(column, row));
    }
  }
}

}  // namespace feedrate
