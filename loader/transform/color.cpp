#include "loader/transform/color.h"

#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/transform/color.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedrate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Levels = hn::Rebind<std::uint8_t, Floats>;
using Vector = hn::Vec<Floats>;

// ITU-R 601 luma, in 16 bits of fraction.
constexpr std::array<std::uint32_t, kChannels> kLuma{19595, 38470, 7471};

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }

HWY_INLINE Vector widen(hn::Vec<Levels> levels) {
  return hn::ConvertTo(Floats(), hn::PromoteTo(Integers(), levels));
}

// Truncates and saturates.
HWY_INLINE hn::Vec<Levels> narrow(Vector value) {
  return hn::DemoteTo(Levels(), hn::ConvertTo(Integers(), value));
}

float mean_luma(const Image& image) {
  std::uint64_t sum = 0;
  for (const std::uint8_t* pixel = image.data(); pixel < image.data() + image.bytes();
       pixel += kChannels) {
    sum += pixel[0] * kLuma[0] + pixel[1] * kLuma[1] + pixel[2] * kLuma[2];
  }
  return static_cast<float>(sum) / static_cast<float>(image.size().pixels() << 16);
}

// With hue h in sixths of a turn, value v and chroma c, a channel is
// v - c * clamp(min(k, 4 - k), 0, 1), where k = (h + 5, 3 or 1) mod 6.
HWY_INLINE void turn_hue(std::array<Vector, kChannels>& rgb, float turns) {
  const auto [red, green, blue] = rgb;
  const Vector value = hn::Max(red, hn::Max(green, blue));
  const Vector chroma = hn::Sub(value, hn::Min(red, hn::Min(green, blue)));
  const Vector scaled = hn::IfThenElse(
      hn::Eq(value, red), hn::Sub(green, blue),
      hn::IfThenElse(hn::Eq(value, green), hn::MulAdd(chroma, all(2), hn::Sub(blue, red)),
                     hn::MulAdd(chroma, all(4), hn::Sub(red, green))));
  const Vector hue = hn::Div(scaled, hn::Max(chroma, all(1)));
  for (int channel = 0; channel < kChannels; ++channel) {
    Vector k = hn::Add(hue, all(6 * turns + static_cast<float>(5 - 2 * channel)));
    k = hn::NegMulAdd(hn::Floor(hn::Mul(k, all(1.0F / 6))), all(6), k);
    const Vector depth = hn::Max(all(0), hn::Min(all(1), hn::Min(k, hn::Sub(all(4), k))));
    rgb[channel] = hn::NegMulAdd(chroma, depth, hn::Add(value, all(0.5F)));
  }
}

// The last vector runs into the image's slack.
void shift_pixels(Image& image, ColorShift shift) {
  Vector grey = all(shift.kind == ColorShift::kContrast ? mean_luma(image) : 0);
  for (std::size_t at = 0; at < image.bytes(); at += kChannels * hn::Lanes(Floats())) {
    std::array<hn::Vec<Levels>, kChannels> levels{};
    hn::LoadInterleaved3(Levels(), image.data() + at, levels[0], levels[1], levels[2]);
    std::array<Vector, kChannels> rgb{widen(levels[0]), widen(levels[1]), widen(levels[2])};
    if (shift.kind == ColorShift::kHue) {
      turn_hue(rgb, shift.amount);
    } else {
      if (shift.kind == ColorShift::kSaturation) {
        grey = hn::MulAdd(rgb[0], all(kLuma[0] * 0x1p-16F),
                          hn::MulAdd(rgb[1], all(kLuma[1] * 0x1p-16F),
                                     hn::Mul(rgb[2], all(kLuma[2] * 0x1p-16F))));
      }
      for (Vector& channel : rgb) {
        channel = hn::MulAdd(hn::Sub(channel, grey), all(shift.amount), grey);
      }
    }
    hn::StoreInterleaved3(narrow(rgb[0]), narrow(rgb[1]), narrow(rgb[2]), Levels(),
                          image.data() + at);
  }
}

}  // namespace
}  // namespace feedrate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedrate {

HWY_EXPORT(shift_pixels);

void shift_color(Image& image, ColorShift shift) {
  HWY_DYNAMIC_DISPATCH(shift_pixels)(image, shift);
}

}  // namespace feedrate
#endif
