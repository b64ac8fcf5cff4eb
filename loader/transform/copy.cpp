#include "loader/transform/copy.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/transform/copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedrate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kRun = 16;

// `plane` is the distance between a pixel's channels.
template <bool kPlanar, bool kFlip>
HWY_INLINE void copy_row(const std::uint8_t* from, std::size_t width, std::uint8_t* to,
                         std::size_t plane) {
  constexpr std::size_t kPixel = kPlanar ? 1 : kChannels;
  if (width < kRun) {
    for (std::size_t byte = 0; byte < width * kChannels; ++byte) {
      const std::size_t x = kFlip ? width - 1 - byte / kChannels : byte / kChannels;
      to[x * kPixel + byte % kChannels * plane] = from[byte];
    }
    return;
  }
  const hn::FixedTag<std::uint8_t, kRun> tag;
  const auto backwards = hn::Sub(hn::Set(tag, kRun - 1), hn::Iota(tag, 0));
  for (std::size_t next = 0; next < width; next += kRun) {
    // The last run overlaps the one before it.
    const std::size_t x = std::min(next, width - kRun);
    std::array<hn::Vec<decltype(tag)>, kChannels> levels{};
    auto& [red, green, blue] = levels;
    hn::LoadInterleaved3(tag, from + (kFlip ? width - kRun - x : x) * kChannels, red, green, blue);
    if constexpr (kFlip) {
      red = hn::TableLookupBytes(red, backwards);
      green = hn::TableLookupBytes(green, backwards);
      blue = hn::TableLookupBytes(blue, backwards);
    }
    if constexpr (kPlanar) {
      hn::StoreU(red, tag, to + x);
      hn::StoreU(green, tag, to + x + plane);
      hn::StoreU(blue, tag, to + x + 2 * plane);
    } else {
      hn::StoreInterleaved3(red, green, blue, tag, to + x * kChannels);
    }
  }
}

// Fills `place` of the output from `region` of the source.
void copy_rows(const Image& source, Rect region, const Warp& warp, Rect place, bool planar,
               std::uint8_t* out) {
  const std::size_t width = place.width;
  for (int row = 0; row < place.height; ++row) {
    const std::uint8_t* from =
        source.at(region.left, region.top + (warp.y.flip ? place.height - 1 - row : row));
    const std::size_t pixel =
        static_cast<std::size_t>(place.top + row) * warp.x.window_length + place.left;
    if (planar) {
      (warp.x.flip ? copy_row<true, true>(from, width, out + pixel, warp.size().pixels())
                   : copy_row<true, false>(from, width, out + pixel, warp.size().pixels()));
    } else if (warp.x.flip) {
      copy_row<false, true>(from, width, out + pixel * kChannels, 1);
    } else {
      std::memcpy(out + pixel * kChannels, from, width * kChannels);
    }
  }
}

}  // namespace
}  // namespace feedrate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedrate {
namespace {

/// The part of an axis's window that is not padding.
struct Run {
  explicit Run(const AxisWarp& axis) {
    const int window_end = axis.window_begin + axis.window_length;
    const int begin = std::clamp(axis.window_begin, 0, axis.scaled - 1);
    const int end = std::min(window_end, axis.scaled);
    source = axis.source_begin + begin;
    output = axis.flip ? window_end - end : begin - axis.window_begin;
    length = axis.window_begin < axis.scaled ? std::max(end - begin, 0) : 0;
  }

  int source;
  int output;
  int length;
};

}  // namespace

HWY_EXPORT(copy_rows);

Rect copied_region(const Warp& warp) {
  const Run x(warp.x);
  const Run y(warp.y);
  return {.left = x.source,
          .top = y.source,
          .width = std::max(x.length, 1),
          .height = std::max(y.length, 1)};
}

void copy_pixels(const Image& source, const Warp& warp, bool planar, std::uint8_t* out) {
  const Run x(warp.x);
  const Run y(warp.y);
  if (Size{.width = x.length, .height = y.length} != warp.size()) {
    std::memset(out, 0, warp.size().pixels() * kChannels);
  }
  if (x.length > 0) {
    const Rect place{.left = x.output, .top = y.output, .width = x.length, .height = y.length};
    HWY_DYNAMIC_DISPATCH(copy_rows)(source, copied_region(warp), warp, place, planar, out);
  }
}

}  // namespace feedrate
#endif
