#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "loader/decode/image.h"

namespace feedrate {

using Bytes = std::span<const std::uint8_t>;

struct ImageHeader {
  Size size;
  /// The image can be decoded at 1/2, 1/4... of its size, down to one over this.
  int max_shrink = 1;
  /// The EXIF block, if any; valid until the image is decoded.
  Bytes exif;
};

/// One file format. Both methods throw BadFile with the cause. Not thread-safe.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  /// `file` must stay valid until it is decoded.
  virtual ImageHeader open(Bytes file) = 0;

  /// Decodes at least `region` of the opened image, as Pillow's convert("RGB") would. With a
  /// `shrink`, coordinates are those of the shrunken image.
  virtual void decode(Rect region, int shrink, Image& out) = 0;
};

std::unique_ptr<Codec> make_jpeg_codec();
std::unique_ptr<Codec> make_png_codec();
std::unique_ptr<Codec> make_webp_codec();
std::unique_ptr<Codec> make_bmp_codec();

}  // namespace feedrate
