// Blending whole rows fills every vector lane whatever the filter is, and blending along a row
// does not. So a band of output rows is blended vertically, transposed, blended the same way
// along the other axis, and transposed back, all within the cache.
#include "loader/transform/resample.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/transform/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedrate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kBand = 32;
constexpr std::size_t kTile = 16;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Blends three runs of kBand bytes from `count` lines, and stores the runs `out_step` apart.
// Even and odd bytes are summed apart in 16 bits with 7 of fraction, which needs no shuffles.
HWY_INLINE void blend(const std::uint8_t* line, std::size_t line_step, const std::int16_t* weights,
                      int count, std::uint8_t* out, std::size_t out_step) {
  const hn::CappedTag<std::int16_t, kBand / 2> words;
  const hn::RebindToUnsigned<decltype(words)> bits;
  const hn::Repartition<std::uint8_t, decltype(words)> bytes;
  const auto level_bits = hn::Set(words, 0x7f80);
  for (std::size_t lane = 0; lane < kBand; lane += hn::Lanes(bytes)) {
    std::array<hn::Vec<decltype(words)>, kChannels> even{};
    even.fill(hn::Set(words, 64));
    auto odd = even;
    const std::uint8_t* from = line + lane;
    for (int tap = 0; tap < count; ++tap, from += line_step) {
      const auto weight = hn::Set(words, weights[tap]);
      HWY_UNROLL(3)
      for (int run = 0; run < kChannels; ++run) {
        const auto pair = hn::BitCast(words, hn::LoadU(bytes, from + run * kBand));
        const auto low = hn::And(hn::ShiftLeft<7>(pair), level_bits);
        const auto high = hn::And(hn::ShiftRight<1>(pair), level_bits);
        even[run] = hn::SaturatedAdd(even[run], hn::MulFixedPoint15(low, weight));
        odd[run] = hn::SaturatedAdd(odd[run], hn::MulFixedPoint15(high, weight));
      }
    }
    HWY_UNROLL(3)
    for (int run = 0; run < kChannels; ++run) {
      const auto low = hn::ShiftRight<7>(hn::BitCast(bits, even[run]));
      const auto high = hn::ShiftLeft<1>(hn::BitCast(bits, hn::And(odd[run], level_bits)));
      hn::StoreU(hn::BitCast(bytes, hn::Or(low, high)), bytes, out + run * out_step + lane);
    }
  }
}

// Interleaving the first eight rows with the last eight, four times over, transposes a tile.
HWY_INLINE void transpose_tile(const std::uint8_t* from, std::size_t from_step, std::uint8_t* to,
                               std::size_t to_step) {
  const hn::FixedTag<std::uint8_t, kTile> tag;
  std::array<hn::Vec<decltype(tag)>, kTile> rows{};
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kTile; ++i) {
    rows[i] = hn::LoadU(tag, from + i * from_step);
  }
  HWY_UNROLL(4)
  for (int round = 0; round < 4; ++round) {
    const auto before = rows;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kTile / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(tag, before[i], before[i + kTile / 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(tag, before[i], before[i + kTile / 2]);
    }
  }
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kTile; ++i) {
    hn::StoreU(rows[i], tag, to + i * to_step);
  }
}

// Works in whole tiles, so both buffers need room for them.
void transpose(const std::uint8_t* from, std::size_t from_step, std::size_t rows,
               std::size_t columns, std::uint8_t* to, std::size_t to_step) {
  for (std::size_t row = 0; row < rows; row += kTile) {
    for (std::size_t column = 0; column < columns; column += kTile) {
      transpose_tile(from + row * from_step + column, from_step, to + column * to_step + row,
                     to_step);
    }
  }
}

void resample_bands(const Image& source, const Filter& x, const Filter& y, bool planar,
                    std::uint8_t* out, std::vector<std::uint8_t>& scratch) {
  constexpr std::size_t kRuns = kChannels * kBand;
  const std::size_t width = x.outputs.size();
  const std::size_t height = y.outputs.size();
  const std::size_t in_bytes = static_cast<std::size_t>(x.end - x.begin) * kChannels;
  const std::size_t planes = planar ? kChannels : 1;
  const std::size_t out_bytes = width * kChannels / planes;
  const std::size_t plane_step = round_up(out_bytes, kTile) * kBand;
  const std::size_t row_step = round_up(std::max(in_bytes, out_bytes), kRuns);

  scratch.resize(std::max(scratch.size(), 2 * row_step * kBand + planes * plane_step + kBand));
  std::uint8_t* rows = scratch.data() + (-reinterpret_cast<std::uintptr_t>(scratch.data()) % kBand);
  std::uint8_t* columns = rows + row_step * kBand;
  std::uint8_t* blended = columns + row_step * kBand;

  for (std::size_t top = 0; top < height; top += kBand) {
    const std::size_t band = std::min(kBand, height - top);
    for (std::size_t row = 0; row < band; ++row) {
      const auto [first, count, weights_at] = y.outputs[top + row];
      const std::uint8_t* line = source.at(x.begin, std::max(first, y.begin));
      for (std::size_t at = 0; at < in_bytes; at += kRuns) {
        blend(line + at, source.row_bytes(), y.weights.data() + weights_at, count,
              rows + row * row_step + at, kBand);
      }
    }
    transpose(rows, row_step, band, in_bytes, columns, kBand);
    for (std::size_t column = 0; column < width; ++column) {
      const auto [first, count, weights_at] = x.outputs[column];
      blend(columns + std::max(first - x.begin, 0) * kRuns, kRuns, x.weights.data() + weights_at,
            count, blended + column * kRuns / planes, planar ? plane_step : kBand);
    }
    for (std::size_t plane = 0; plane < planes; ++plane) {
      transpose(blended + plane * plane_step, kBand, out_bytes, band, rows, row_step);
      for (std::size_t row = 0; row < band; ++row) {
        std::memcpy(out + (plane * height + top + row) * out_bytes, rows + row * row_step,
                    out_bytes);
      }
    }
  }
}

}  // namespace
}  // namespace feedrate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedrate {

HWY_EXPORT(resample_bands);

void resample(const Image& source, const Filter& x, const Filter& y, bool planar, std::uint8_t* out,
              std::vector<std::uint8_t>& scratch) {
  HWY_DYNAMIC_DISPATCH(resample_bands)(source, x, y, planar, out, scratch);
}

}  // namespace feedrate
#endif
