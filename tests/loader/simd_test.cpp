#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "loader/transform/color.h"
#include "loader/transform/copy.h"
#include "loader/transform/resample.h"

namespace feedrate::testing {
namespace {

class EachTarget : public ::testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Mostly the extremes, where rounding and overflow show.
  Image noise(Size size) {
    Image image;
    image.reset(size);
    std::generate_n(image.data(), image.bytes(),
                    [&] { return std::clamp(random.below(512) - 128, 0, 255); });
    return image;
  }

  AxisWarp random_warp(int length) {
    AxisWarp axis{.source_begin = random.below(length),
                  .scaled = 1 + random.below(100),
                  .flip = random.below(2) == 0};
    axis.source_length = 1 + random.below(length - axis.source_begin);
    axis.window_begin = random.below(axis.scaled + 10) - 10;
    axis.window_length = 1 + random.below(100);
    return axis;
  }

  Random random{Purpose::kGeneration, {7}};
};

// The triangle filter from its definition.
double filtered(const AxisWarp& axis, int output, const auto& level_at) {
  const int scaled = axis.window_begin + (axis.flip ? axis.window_length - 1 - output : output);
  if (scaled < 0 || scaled >= axis.scaled) {
    return 0;
  }
  const double step = 1.0 * axis.source_length / axis.scaled;
  double sum = 0;
  double total = 0;
  for (int i = 0; i < axis.source_length; ++i) {
    const double weight = 1 - std::abs(i + 0.5 - (scaled + 0.5) * step) / std::max(step, 1.0);
    if (weight > 0) {
      sum += weight * level_at(axis.source_begin + i);
      total += weight;
    }
  }
  return sum / total;
}

TEST_P(EachTarget, ResamplesAsThePlainFilterDoes) {
  std::vector<std::uint8_t> scratch;
  for (int round = 0; round < 60; ++round) {
    const Image source = noise({.width = 1 + random.below(150), .height = 1 + random.below(150)});
    const Warp warp{.x = random_warp(source.size().width), .y = random_warp(source.size().height)};
    Filter across;
    Filter down;
    across.build(warp.x, 1);
    down.build(warp.y, 1);
    const bool planar = round % 2 == 0;
    const std::size_t pixels = warp.size().pixels();
    std::vector<std::uint8_t> out(pixels * kChannels + 1, 0xab);
    resample(source, across, down, planar, out.data(), scratch);
    ASSERT_EQ(out.back(), 0xab) << "it wrote past the end";
    for (std::size_t i = 0; i < pixels * kChannels; ++i) {
      const auto pixel = static_cast<int>(planar ? i % pixels : i / kChannels);
      const std::size_t channel = planar ? i / pixels : i % kChannels;
      const double expected = filtered(warp.y, pixel / warp.size().width, [&](int y) {
        return filtered(warp.x, pixel % warp.size().width,
                        [&](int x) { return source.at(x, y)[channel]; });
      });
      ASSERT_NEAR(out[i], expected, 1.1) << "round " << round << ", byte " << i;
    }
  }
}

TEST_P(EachTarget, CopiesExactlyWhenNothingIsScaled) {
  const Image source = noise({.width = 77, .height = 45});
  Filter across;
  Filter down;
  across.build(AxisWarp::identity(77), 1);
  down.build(AxisWarp::identity(45), 1);
  std::vector<std::uint8_t> out(source.bytes());
  std::vector<std::uint8_t> scratch;
  resample(source, across, down, false, out.data(), scratch);
  EXPECT_TRUE(std::equal(out.begin(), out.end(), source.data()));
}

TEST_P(EachTarget, CopiesWhatResamplingGivesWhenNothingIsScaled) {
  std::vector<std::uint8_t> scratch;
  for (int round = 0; round < 400; ++round) {
    const Image source = noise({.width = 1 + random.below(90), .height = 1 + random.below(40)});
    Warp warp{.x = random_warp(source.size().width), .y = random_warp(source.size().height)};
    for (AxisWarp* axis : {&warp.x, &warp.y}) {
      axis->scaled = axis->source_length;
      axis->window_begin = random.below(axis->scaled + 20) - 15;
    }
    Filter across;
    Filter down;
    across.build(warp.x, 1);
    down.build(warp.y, 1);
    std::vector<std::uint8_t> expected(warp.size().pixels() * kChannels + 1, 0xab);
    std::vector<std::uint8_t> copied = expected;
    resample(source, across, down, round % 2 == 0, expected.data(), scratch);

    const Rect region = copied_region(warp);
    ASSERT_LE(region.left + region.width, source.size().width);
    ASSERT_LE(region.top + region.height, source.size().height);
    Image part;
    part.reset(region);
    for (int y = region.top; y < region.top + region.height; ++y) {
      std::copy_n(source.at(region.left, y), part.row_bytes(), part.at(region.left, y));
    }
    copy_pixels(part, warp, round % 2 == 0, copied.data());
    ASSERT_EQ(copied, expected) << "round " << round;
  }
}

using Color = std::array<double, kChannels>;

double luma(const std::uint8_t* pixel) {
  return 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

// Through hue, saturation and value, sector by sector.
Color turned(const std::uint8_t* pixel, double turns) {
  const auto [low, high] = std::minmax<double>({1.0 * pixel[0], 1.0 * pixel[1], 1.0 * pixel[2]});
  const auto top = std::max_element(pixel, pixel + kChannels) - pixel;
  const double offset =
      high > low ? (pixel[(top + 1) % 3] - pixel[(top + 2) % 3]) / (high - low) : 0;
  const double hue = std::fmod(2.0 * static_cast<double>(top) + offset + 6 * turns + 12, 6);
  const double rising = low + (high - low) * (hue - std::floor(hue));
  const double falling = high + low - rising;
  return std::array<Color, 6>{{{high, rising, low},
                               {falling, high, low},
                               {low, high, rising},
                               {low, falling, high},
                               {rising, low, high},
                               {high, low, falling}}}
      .at(static_cast<std::size_t>(hue));
}

TEST_P(EachTarget, ShiftsColoursAsThePlainFormulasDo) {
  using enum ColorShift::Kind;
  for (const ColorShift shift : std::vector<ColorShift>{{kBrightness, 1.3F},
                                                        {kContrast, 0.6F},
                                                        {kContrast, 1.7F},
                                                        {kSaturation, 1.5F},
                                                        {kHue, 0.2F},
                                                        {kHue, -0.45F}}) {
    const Image before = noise({.width = 37, .height = 11});
    Image after = before;
    shift_color(after, shift);
    double mean = 0;
    for (std::size_t at = 0; at < before.bytes(); at += kChannels) {
      mean += luma(before.data() + at) / (37 * 11);
    }
    for (std::size_t at = 0; at < before.bytes(); ++at) {
      const std::uint8_t* pixel = before.data() + at - at % kChannels;
      const double grey = std::array{0.0, mean, luma(pixel), 0.0}.at(shift.kind);
      const double expected = shift.kind == kHue ? turned(pixel, shift.amount)[at % kChannels]
                                                 : grey + shift.amount * (before.data()[at] - grey);
      ASSERT_NEAR(after.data()[at], std::clamp(expected, 0.0, 255.0), 1.01) << int{shift.kind};
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, EachTarget, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) {
                           return std::string(hwy::TargetName(target.param));
                         });

}  // namespace
}  // namespace feedrate::testing
