#include "loader/decode/decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "loader/bad_file.h"

namespace feedrate {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t at;
  std::string_view bytes;
  std::string_view what;
};

constexpr auto kOtherContents = std::to_array<Signature>({
    {0, "GIF8", "a GIF"},
    {0, "II*\0"sv, "a TIFF"},
    {0, "MM\0*"sv, "a TIFF"},
    {0, "P5", "a PGM"},
    {0, "P6", "a PPM"},
    {4, "ftypavi", "an AVIF"},
    {4, "ftyp", "a HEIF image or a video"},
    {4, "jP  ", "a JPEG 2000"},
    {4, "JXL ", "a JPEG XL"},
    {0, "\xff\x0a", "a JPEG XL"},
    {0, "<", "an HTML or XML page"},
    {0, "version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)"},
});

bool has(Bytes file, std::size_t at, std::string_view bytes) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  return at <= text.size() && text.substr(at).starts_with(bytes);
}

constexpr std::array kFormats{"jpg", "png", "webp", "bmp"};

/// Its place in kFormats, or else their number.
std::size_t format_of(Bytes file) {
  const std::array matches{has(file, 0, "\xff\xd8"), has(file, 0, "\x89PNG"),
                           has(file, 0, "RIFF") && has(file, 8, "WEBP"), has(file, 0, "BM")};
  return std::ranges::find(matches, true) - matches.begin();
}

}  // namespace

bool is_image(Bytes file) { return format_of(file) < kFormats.size(); }

Codec& Decoder::codec_for(Bytes file) {
  if (format_ = format_of(file); format_ < codecs_.size()) {
    return *codecs_.at(format_);
  }
  if (file.empty()) {
    throw BadFile("it is empty");
  }
  for (const auto& [at, bytes, what] : kOtherContents) {
    if (has(file, at, bytes)) {
      throw BadFile(fmt::format("it is {}, and only JPEG, PNG, WebP and BMP are read", what));
    }
  }
  throw BadFile("it is not a JPEG, PNG, WebP or BMP");
}

ImageHeader Decoder::open(Bytes file) {
  ImageHeader header = codec_for(file).open(file);
  stored_size_ = header.size;
  if (stored_size_.pixels() > options_.max_pixels) {
    throw BadFile(
        fmt::format("it has {} x {} pixels, and the limit is {}; raise it with --max-pixels",
                    stored_size_.width, stored_size_.height, options_.max_pixels));
  }
  orientation_ = options_.apply_exif ? exif_orientation(header.exif) : Orientation{};
  header.size = orientation_.turned(stored_size_);
  // A shrunken image ends in a partial pixel, which mirroring would move to the start.
  while ((orientation_.mirror_x && stored_size_.width % header.max_shrink != 0) ||
         (orientation_.mirror_y && stored_size_.height % header.max_shrink != 0)) {
    header.max_shrink /= 2;
  }
  return header;
}

const char* Decoder::format() const { return kFormats.at(format_); }

void Decoder::decode(Rect region, int shrink, Image& out) {
  Codec& codec = *codecs_.at(format_);
  if (orientation_.upright()) {
    codec.decode(region, shrink, out);
    return;
  }
  const auto [width, height] = shrunk(stored_size_, shrink);
  codec.decode({.width = width, .height = height}, shrink, stored_);
  turn_upright(stored_, orientation_, out);
}

}  // namespace feedrate
