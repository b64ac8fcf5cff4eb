#include "loader/transform/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "loader/bad_file.h"

namespace feedrate {
namespace {

constexpr int kBoxAttempts = 10;
constexpr double kMaxScaledSide = 1 << 30;
constexpr std::size_t kMaxPassPixels = std::size_t{kMaxSide} * kMaxSide;

// Halves go to the even number, as in Python.
int rounded(double value) { return static_cast<int>(std::nearbyint(value)); }

bool window_inside(const AxisWarp& axis) {
  return axis.window_begin >= 0 && axis.window_begin + axis.window_length <= axis.scaled;
}

// Padding must be black, so it cannot reach pixels that an earlier crop removed.
bool can_crop(const AxisWarp& axis, int begin, int length) {
  return (begin >= 0 && begin + length <= axis.window_length) ||
         (axis.window_begin <= 0 && axis.window_begin + axis.window_length >= axis.scaled);
}

bool can_resize(const AxisWarp& axis) {
  return axis.scaled == axis.source_length && window_inside(axis);
}

void crop_axis(AxisWarp& axis, int begin, int length) {
  axis.window_begin += axis.flip ? axis.window_length - begin - length : begin;
  axis.window_length = length;
}

void resize_axis(AxisWarp& axis, int length) {
  axis = {.source_begin = axis.source_begin + axis.window_begin,
          .source_length = axis.window_length,
          .scaled = length,
          .window_length = length,
          .flip = axis.flip};
}

int centred(int outer, int inner) {
  return inner > outer ? -((inner - outer) / 2) : rounded((outer - inner) / 2.0);
}

class Planner {
 public:
  Planner(Size image, Random& random) : size_(image), random_(random) { new_warp(); }

  void operator()(const RandomResizedCrop& transform) {
    const auto [least_ratio, most_ratio] = transform.ratio;
    const double area = transform.scale[0] * static_cast<double>(size_.pixels());
    const Size fitted{.width = std::clamp(rounded(size_.height * most_ratio), 1, size_.width),
                      .height = std::clamp(rounded(size_.width / least_ratio), 1, size_.height)};
    const Size smallest{.width = std::min(rounded(std::sqrt(area * least_ratio)), fitted.width),
                        .height = std::min(rounded(std::sqrt(area / most_ratio)), fitted.height)};
    crop(random_box(transform.scale, transform.ratio, size_)
             .value_or(Rect{.left = (size_.width - fitted.width) / 2,
                            .top = (size_.height - fitted.height) / 2,
                            .width = fitted.width,
                            .height = fitted.height}));
    resize(transform.size, smallest);
  }

  void operator()(const Resize& transform) {
    if (const auto* exact = std::get_if<Size>(&transform.size)) {
      resize(*exact, size_);
      return;
    }
    const auto side = [&](int length) {
      const double scaled =
          1.0 * std::get<int>(transform.size) * length / std::min(size_.width, size_.height);
      return static_cast<int>(std::min(scaled, kMaxScaledSide));
    };
    resize({.width = side(size_.width), .height = side(size_.height)}, size_);
  }

  void operator()(const CenterCrop& transform) {
    crop({.left = centred(size_.width, transform.size.width),
          .top = centred(size_.height, transform.size.height),
          .width = transform.size.width,
          .height = transform.size.height});
  }

  void operator()(const RandomCrop& transform) {
    const int spare_x = size_.width + 2 * transform.padding - transform.size.width;
    const int spare_y = size_.height + 2 * transform.padding - transform.size.height;
    if (spare_x < 0 || spare_y < 0) {
      throw BadFile(
          fmt::format("at {} x {} it is smaller than the random crop; resize first, or pad more",
                      size_.width, size_.height));
    }
    crop({.left = random_.below(spare_x + 1) - transform.padding,
          .top = random_.below(spare_y + 1) - transform.padding,
          .width = transform.size.width,
          .height = transform.size.height});
  }

  void operator()(const Flip& transform) {
    if (random_.uniform() < transform.p) {
      AxisWarp& axis = transform.vertical ? warp().y : warp().x;
      axis.flip = !axis.flip;
    }
  }

  void operator()(const ColorJitter& transform) {
    std::array order{ColorShift::kBrightness, ColorShift::kContrast, ColorShift::kSaturation,
                     ColorShift::kHue};
    for (std::size_t i = order.size(); i > 1; --i) {
      std::swap(order[i - 1], order[random_.below(i)]);
    }
    const std::array reaches{transform.brightness, transform.contrast, transform.saturation,
                             transform.hue};
    for (const auto kind : order) {
      if (const double reach = reaches[kind]; reach > 0) {
        const double amount = kind == ColorShift::kHue
                                  ? random_.uniform(-reach, reach)
                                  : random_.uniform(std::max(0.0, 1 - reach), 1 + reach);
        plan_.passes.emplace_back(ColorShift{.kind = kind, .amount = static_cast<float>(amount)});
      }
    }
  }

  void operator()(const Cutout& transform) {
    if (random_.uniform() >= transform.p) {
      return;
    }
    // RandomErasing's ratio is height over width, and its box never spans the image.
    const Range ratio{1 / transform.ratio[1], 1 / transform.ratio[0]};
    if (const auto box = random_box(transform.scale, ratio,
                                    {.width = size_.width - 1, .height = size_.height - 1})) {
      plan_.passes.emplace_back(Erase{.area = *box, .color = zero_});
    }
  }

  void operator()(const Normalize& transform) {
    std::ranges::transform(transform.mean, zero_.begin(),
                           [](double mean) { return rounded(mean * 255); });
  }

  Plan finish() {
    warp();
    for (const auto& pass : plan_.passes) {
      if (const auto* made = std::get_if<Warp>(&pass);
          made && made->size().pixels() > kMaxPassPixels) {
        throw BadFile(fmt::format("the transforms would make it {} x {}, which is too large",
                                  made->size().width, made->size().height));
      }
    }
    return std::move(plan_);
  }

 private:
  Warp& new_warp() {
    return std::get<Warp>(plan_.passes.emplace_back(
        Warp{.x = AxisWarp::identity(size_.width), .y = AxisWarp::identity(size_.height)}));
  }

  Warp& warp() {
    auto* last = std::get_if<Warp>(&plan_.passes.back());
    return last != nullptr ? *last : new_warp();
  }

  void crop(Rect box) {
    const bool fuses =
        can_crop(warp().x, box.left, box.width) && can_crop(warp().y, box.top, box.height);
    Warp& pass = fuses ? warp() : new_warp();
    crop_axis(pass.x, box.left, box.width);
    crop_axis(pass.y, box.top, box.height);
    size_ = pass.size();
  }

  void resize(Size to, Size smallest_source) {
    Warp& pass = can_resize(warp().x) && can_resize(warp().y) ? warp() : new_warp();
    resize_axis(pass.x, to.width);
    resize_axis(pass.y, to.height);
    size_ = to;
    if (plan_.passes.size() == 1) {
      plan_.least_reduction = std::min(1.0 * smallest_source.width / to.width,
                                       1.0 * smallest_source.height / to.height);
    }
  }

  std::optional<Rect> random_box(Range scale, Range ratio, Size largest) {
    for (int attempt = 0; attempt < kBoxAttempts; ++attempt) {
      const double area = static_cast<double>(size_.pixels()) * random_.uniform(scale[0], scale[1]);
      const double aspect = std::exp(random_.uniform(std::log(ratio[0]), std::log(ratio[1])));
      const int width = rounded(std::sqrt(area * aspect));
      const int height = rounded(std::sqrt(area / aspect));
      if (width > 0 && width <= largest.width && height > 0 && height <= largest.height) {
        return Rect{.left = random_.below(size_.width - width + 1),
                    .top = random_.below(size_.height - height + 1),
                    .width = width,
                    .height = height};
      }
    }
    return std::nullopt;
  }

  Plan plan_;
  Size size_;
  Random& random_;
  std::array<std::uint8_t, kChannels> zero_{};  // the colour that is 0 in the output
};

}  // namespace

Plan make_plan(const Transforms& transforms, Size image, Random& random) {
  Planner planner(image, random);
  for (const Transform& transform : transforms) {
    std::visit(planner, transform);
  }
  return planner.finish();
}

}  // namespace feedrate
