#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <utility>

#include "loader/bad_file.h"
#include "loader/decode/codec.h"

namespace feedrate {
namespace {

enum Compression : std::uint8_t { kPlain = 0, kRuns8 = 1, kRuns4 = 2, kBitFields = 3 };

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::size_t kOs2HeaderBytes = 12;

class BmpCodec final : public Codec {
 public:
  ImageHeader open(Bytes file) override {
    file_ = file;
    const std::size_t header_bytes = number(14, 4);
    const bool os2 = header_bytes == kOs2HeaderBytes;
    const std::int64_t width = static_cast<std::int32_t>(os2 ? number(18, 2) : number(18, 4));
    const std::int64_t height = static_cast<std::int32_t>(os2 ? number(20, 2) : number(22, 4));
    if (width <= 0 || height == 0 || std::abs(height) > std::numeric_limits<int>::max()) {
      throw BadFile("the BMP is damaged (it has no size)");
    }
    size_ = {.width = static_cast<int>(width), .height = static_cast<int>(std::abs(height))};
    top_down_ = height < 0;
    bits_ = number(os2 ? 24 : 28, 2);
    compression_ = os2 ? std::uint32_t{kPlain} : number(30, 4);
    const bool known_depth =
        bits_ == 1 || bits_ == 4 || (bits_ % 8 == 0 && bits_ > 0 && bits_ <= 32);
    if (!known_depth || compression_ > kBitFields) {
      throw BadFile(
          fmt::format("a BMP of {} bits with compression {} is not read", bits_, compression_));
    }
    if (bits_ <= 8) {
      const std::uint32_t listed = os2 ? 0 : number(46, 4);
      read_palette(kFileHeaderBytes + header_bytes, listed == 0 ? 1U << bits_ : listed,
                   os2 ? 3 : 4);
    } else if (compression_ == kBitFields) {
      masks_ = {number(54, 4), number(58, 4), number(62, 4)};
    } else {
      masks_ = bits_ == 16 ? Masks{0x7c00, 0x3e0, 0x1f} : Masks{0xff0000, 0xff00, 0xff};
    }
    return {.size = size_};
  }

  void decode(Rect region, int /*shrink*/, Image& out) override {
    const std::size_t start = number(10, 4);
    if (compression_ == kRuns8 || compression_ == kRuns4) {
      decode_runs(start, out);
      return;
    }
    const std::size_t row_bits = static_cast<std::size_t>(size_.width) * bits_;
    const std::size_t stride = (row_bits + 31) / 32 * 4;
    const Bytes rows = part(start, stride * (size_.height - 1) + (row_bits + 7) / 8);
    out.reset(region);
    for (int y = region.top; y < region.top + region.height; ++y) {
      const std::uint8_t* row = rows.data() + stride * flipped(y);
      for (int x = region.left; x < region.left + region.width; ++x) {
        std::ranges::copy(colour(row, x), out.at(x, y));
      }
    }
  }

 private:
  using Colour = std::array<std::uint8_t, kChannels>;
  using Masks = std::array<std::uint32_t, kChannels>;

  Bytes part(std::size_t at, std::size_t bytes) const {
    if (at > file_.size() || bytes > file_.size() - at) {
      throw BadFile("the BMP is truncated");
    }
    return file_.subspan(at, bytes);
  }

  static std::uint32_t little_endian(Bytes bytes) {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      value |= std::uint32_t{bytes[i]} << (8 * i);
    }
    return value;
  }

  std::uint32_t number(std::size_t at, std::size_t bytes) const {
    return little_endian(part(at, bytes));
  }

  int flipped(int y) const { return top_down_ ? y : size_.height - 1 - y; }

  void read_palette(std::size_t at, std::size_t entries, std::size_t entry_bytes) {
    palette_ = {};
    for (std::size_t i = 0; i < std::min(entries, palette_.size()); ++i) {
      const Bytes entry = part(at + i * entry_bytes, kChannels);
      palette_[i] = {entry[2], entry[1], entry[0]};
    }
  }

  Colour colour(const std::uint8_t* row, std::size_t x) const {
    const std::uint8_t* at = row + x * bits_ / 8;
    if (bits_ <= 8) {
      return palette_[(*at >> (8 - bits_ - x * bits_ % 8)) & ((1U << bits_) - 1)];
    }
    if (bits_ == 24) {
      return {at[2], at[1], at[0]};
    }
    const std::uint64_t pixel = little_endian({at, bits_ / 8});
    Colour colour{};
    std::ranges::transform(masks_, colour.begin(), [&](std::uint32_t mask) {
      return mask == 0 ? 0 : (pixel & mask) * 255 / mask;
    });
    return colour;
  }

  // Pairs of (count, value). A count of zero escapes: end of row, end of image, a jump, or that
  // many literal pixels.
  void decode_runs(std::size_t at, Image& out) const {
    if (bits_ != (compression_ == kRuns8 ? 8U : 4U)) {
      throw BadFile("the BMP is damaged (its compression does not fit its depth)");
    }
    out.reset(size_);
    for (std::size_t i = 0; i < size_.pixels(); ++i) {
      std::ranges::copy(palette_.front(), out.data() + i * kChannels);
    }
    std::size_t x = 0;
    for (int y = 0; y < size_.height;) {
      const auto put = [&](const Colour& colour) {
        if (std::cmp_less(x++, size_.width)) {
          std::ranges::copy(colour, out.at(static_cast<int>(x - 1), flipped(y)));
        }
      };
      const Bytes pair = part(at, 2);
      at += 2;
      if (pair[0] > 0) {
        for (std::size_t i = 0; i < pair[0]; ++i) {
          put(colour(&pair[1], i % (8 / bits_)));
        }
      } else if (pair[1] == 0) {
        x = 0;
        ++y;
      } else if (pair[1] == 1) {
        return;
      } else if (pair[1] == 2) {
        x += number(at, 1);
        y += static_cast<int>(number(at + 1, 1));
        at += 2;
      } else {
        const Bytes literal = part(at, (pair[1] * std::size_t{bits_} + 15) / 16 * 2);
        for (std::size_t i = 0; i < pair[1]; ++i) {
          put(colour(literal.data(), i));
        }
        at += literal.size();
      }
    }
  }

  Bytes file_;
  Size size_;
  bool top_down_ = false;
  std::uint32_t bits_ = 0;
  std::uint32_t compression_ = kPlain;
  Masks masks_{};
  std::array<Colour, 256> palette_{};
};

}  // namespace

std::unique_ptr<Codec> make_bmp_codec() { return std::make_unique<BmpCodec>(); }

}  // namespace feedrate
