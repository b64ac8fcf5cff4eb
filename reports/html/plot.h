#pragma once

#include <string>
#include <utility>
#include <vector>

#include "reports/html/markup.h"

namespace feedrate {

struct Axis {
  struct Tick {
    double at;
    std::string label;
  };

  /// With round ticks.
  static Axis linear(std::string title, double low, double high);

  std::string title;
  double low = 0;
  double high = 1;
  std::vector<Tick> ticks;
};

/// An SVG chart that scales to its container. Marks take their look from a CSS class.
class Plot {
 public:
  using Path = std::vector<std::pair<double, double>>;

  Plot(Axis x, Axis y);

  void line(const Path& path, const char* style);
  void area(const Path& outline, const char* style);
  void dot(double x, double y, const char* style, const std::string& tip);
  /// At the foot of the chart, for a trial without a speed.
  void cross(double x, const std::string& tip);

  Html svg(const std::string& description) const;

 private:
  double across(double x) const;
  double up(double y) const;
  std::string points(const Path& path) const;

  Axis x_;
  Axis y_;
  Html marks_;
};

/// Pairs of a mark's CSS class and its meaning.
Html legend(const std::vector<std::pair<const char*, std::string>>& entries);

}  // namespace feedrate
