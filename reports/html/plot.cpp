#include "reports/html/plot.h"

#include <algorithm>
#include <cmath>

#include "reports/units.h"

namespace feedrate {
namespace {

// Narrow enough for its text to stay legible on a phone.
constexpr double kWidth = 400;
constexpr double kHeight = 250;
constexpr double kLeft = 50;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 26;
constexpr double kBottom = kHeight - 42;
constexpr double kInset = 8;

}  // namespace

Axis Axis::linear(std::string title, double low, double high) {
  const double rough = std::max({high - low, 1e-3 * high, 1e-9}) / 7;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power   ? 10
                               : rough > 2 * power ? 5
                               : rough > power     ? 2
                                                   : 1);
  const double first = std::floor(low / step);
  Axis axis{
      .title = std::move(title), .low = first * step, .high = std::max(high, (first + 1) * step)};
  for (int i = 0; (first + i) * step <= axis.high; ++i) {
    const double at = (first + i) * step;
    axis.ticks.push_back(
        {at, axis.high >= 1e5 && at > 0 ? fmt::format("{:g}k", at / 1000) : amount_text(at)});
  }
  return axis;
}

Plot::Plot(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

double Plot::across(double x) const {
  return std::lerp(kLeft + kInset, kRight - kInset, (x - x_.low) / (x_.high - x_.low));
}

double Plot::up(double y) const {
  return std::lerp(kBottom, kTop, std::clamp((y - y_.low) / (y_.high - y_.low), 0.0, 1.0));
}

std::string Plot::points(const Path& path) const {
  std::string text;
  for (const auto& [x, y] : path) {
    text += fmt::format("{:.1f},{:.1f} ", across(x), up(y));
  }
  return text;
}

void Plot::line(const Path& path, const char* style) {
  marks_ += html(R"(<polyline class="{}" points="{}"/>)", style, points(path));
}

void Plot::area(const Path& outline, const char* style) {
  marks_ += html(R"(<polygon class="{}" points="{}"/>)", style, points(outline));
}

void Plot::dot(double x, double y, const char* style, const std::string& tip) {
  marks_ += html(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3.2"><title>{}</title></circle>)",
                 style, across(x), up(y), tip);
}

void Plot::cross(double x, const std::string& tip) {
  marks_ += html(R"(<path class="failed" d="M{:.1f} {}l6 6m0-6l-6 6"><title>{}</title></path>)",
                 across(x) - 3, kBottom - 9, tip);
}

Html Plot::svg(const std::string& description) const {
  Html frame;
  for (const auto& [at, label] : y_.ticks) {
    frame += html(
        R"(<path class="rule" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, up(at), kRight, kLeft - 6, label);
  }
  double taken = -kWidth;
  for (const auto& [at, label] : x_.ticks) {
    const double half = 3.5 * static_cast<double>(label.size()) + 5;
    if (across(at) - half > taken) {
      taken = across(at) + half;
      frame += html(
          R"(<path class="rule" d="M{0:.1f} {1}v4"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
          across(at), kBottom, kBottom + 18, label);
    }
  }
  frame += html(R"(<text x="0" y="12">{}</text><text x="{}" y="{}" text-anchor="middle">{}</text>)",
                y_.title, (kLeft + kRight) / 2, kHeight - 4, x_.title);
  return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}{}</svg>)", kWidth, kHeight,
              description, frame, marks_);
}

Html legend(const std::vector<std::pair<const char*, std::string>>& entries) {
  Html items;
  for (const auto& [style, meaning] : entries) {
    items += html(R"(<li><i class="{}"></i>{}</li>)", style, meaning);
  }
  return html(R"(<ul class="legend">{}</ul>)", items);
}

}  // namespace feedrate
