#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "loader/decode/codec.h"
#include "loader/decode/orientation.h"

namespace feedrate {

struct DecodeOptions {
  /// Turn images as their EXIF orientation says. torchvision does not.
  bool apply_exif = false;
  /// Larger images are refused from their header. This is where Pillow refuses them too.
  std::uint64_t max_pixels = 178'956'970;
};

/// Whether it begins as a file of a format that is read.
bool is_image(Bytes file);

/// Decodes any format that is read, chosen by the file's content. Throws BadFile with the
/// cause. Not thread-safe.
class Decoder {
 public:
  explicit Decoder(DecodeOptions options) : options_(options) {}

  /// The size is that of the image as it will be decoded.
  ImageHeader open(Bytes file);

  /// Of the opened image: "jpg", "png", "webp" or "bmp".
  const char* format() const;

  /// See Codec::decode.
  void decode(Rect region, int shrink, Image& out);

 private:
  Codec& codec_for(Bytes file);

  DecodeOptions options_;
  std::array<std::unique_ptr<Codec>, 4> codecs_{make_jpeg_codec(), make_png_codec(),
                                                make_webp_codec(), make_bmp_codec()};
  std::size_t format_ = 0;
  Size stored_size_;
  Orientation orientation_;
  Image stored_;
};

}  // namespace feedrate
