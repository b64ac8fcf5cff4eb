#include "loader/transform/painter.h"

#include <algorithm>
#include <cstring>

#include "loader/transform/color.h"
#include "loader/transform/copy.h"
#include "loader/transform/resample.h"

namespace feedrate {
namespace {

void erase(Image& image, const Erase& pass) {
  for (int y = 0; y < pass.area.height; ++y) {
    for (int x = 0; x < pass.area.width; ++x) {
      std::ranges::copy(pass.color, image.at(pass.area.left + x, pass.area.top + y));
    }
  }
}

template <std::size_t kBytes>
void look_up(const Image& levels, const PixelFormat& format, std::uint8_t* __restrict out) {
  const std::size_t pixels = levels.size().pixels();
  const std::uint8_t* __restrict in = levels.data();
  const std::uint8_t* __restrict table = format.table.data();
  const auto put = [&](std::size_t channel) {
    std::memcpy(out, table + (channel * 256 + *in++) * kBytes, kBytes);
    out += kBytes;
  };
  if (format.channels_last) {
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      put(0);
      put(1);
      put(2);
    }
    return;
  }
  for (std::size_t channel = 0; channel < kChannels; ++channel) {
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      put(channel);
    }
  }
}

}  // namespace

// Shrinking while twice the output's pixels remain stays within a level of a full decode. It
// depends on the image alone, not on the crop.
int shrink_for(const Plan& plan, int max_shrink) {
  int shrink = max_shrink;
  while (shrink > 1 && 2 * shrink > plan.least_reduction) {
    shrink /= 2;
  }
  return shrink;
}

// Gives what the warp will read.
Rect Painter::aim(const Warp& warp, int shrink) {
  copies_ = shrink == 1 && only_copies(warp);
  if (copies_) {
    return copied_region(warp);
  }
  x_.build(warp.x, shrink);
  y_.build(warp.y, shrink);
  return {
      .left = x_.begin, .top = y_.begin, .width = x_.end - x_.begin, .height = y_.end - y_.begin};
}

void Painter::run(const Warp& warp, bool planar, std::uint8_t* out) {
  if (copies_) {
    copy_pixels(current_, warp, planar, out);
  } else {
    resample(current_, x_, y_, planar, out, scratch_);
  }
}

Painter::Need Painter::prepare(const Plan& plan, int max_shrink) {
  const int shrink = shrink_for(plan, max_shrink);
  return {.region = aim(plan.first(), shrink), .shrink = shrink};
}

void Painter::paint(const Plan& plan, std::uint8_t* out) {
  for (const auto& pass : plan.passes) {
    if (const auto* shift = std::get_if<ColorShift>(&pass)) {
      shift_color(current_, *shift);
    } else if (const auto* box = std::get_if<Erase>(&pass)) {
      erase(current_, *box);
    } else {
      const auto& warp = std::get<Warp>(pass);
      if (&warp != &plan.first()) {
        aim(warp, 1);
      }
      if (&pass == &plan.passes.back()) {
        finish(warp, out);
      } else {
        next_.reset(warp.size());
        run(warp, false, next_.data());
        std::swap(current_, next_);
      }
    }
  }
}

void Painter::finish(const Warp& warp, std::uint8_t* out) {
  if (format_.table.empty()) {
    run(warp, !format_.channels_last, out);
    return;
  }
  next_.reset(warp.size());
  run(warp, !format_.channels_last, next_.data());
  (format_.element_bytes() == 2 ? look_up<2> : look_up<4>)(next_, format_, out);
}

}  // namespace feedrate
