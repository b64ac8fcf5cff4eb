#include "probes/records/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace feedrate {
namespace {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Interference only ever slows a probe, so the cut is on one side. The floor keeps ordinary
// probes in when a few happen to agree closely.
void drop_slow_outliers(std::vector<double>& logs) {
  constexpr double kDeviationsPerMad = 1.4826;
  constexpr double kFloor = 0.1;
  const double centre = median(logs);
  std::vector<double> distances(logs.size());
  std::ranges::transform(logs, distances.begin(),
                         [&](double log) { return std::abs(log - centre); });
  const double cut = centre - std::max(3 * kDeviationsPerMad * median(distances), kFloor);
  std::erase_if(logs, [&](double log) { return log < cut; });
}

}  // namespace

// Exact for one and two degrees; beyond, a Cornish-Fisher expansion that is within 0.2%.
double student_t_975(double degrees_of_freedom) {
  if (degrees_of_freedom < 3) {
    return degrees_of_freedom < 2 ? 12.706 : 4.303;
  }
  const double inverse = 1 / degrees_of_freedom;
  return 1.95996 +
         inverse * (2.37227 + inverse * (2.82250 + inverse * (2.55585 + inverse * 1.58953)));
}

std::optional<Interval> Uncertain::interval() const {
  if (!relative_error) {
    return std::nullopt;
  }
  const double reach = std::exp(student_t_975(degrees_of_freedom) * *relative_error);
  return Interval{value / reach, value * reach};
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double standard_error(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value - centre) * (value - centre);
  }
  const auto count = static_cast<double>(values.size());
  return std::sqrt(squares / (count - 1) / count);
}

Uncertain rate_of(const Measurement& measurement) {
  return {.value = measurement.rate(),
          .relative_error = measurement.relative_error,
          .degrees_of_freedom = measurement.blocks.value_or(2) - 1.0};
}

Uncertain rate_of(std::span<const Measurement> repeats) {
  if (repeats.size() == 1) {
    return rate_of(repeats.front());
  }
  std::vector<double> logs(repeats.size());
  std::ranges::transform(repeats, logs.begin(),
                         [](const auto& repeat) { return std::log(repeat.rate()); });
  drop_slow_outliers(logs);
  return {.value = std::exp(mean(logs)),
          .relative_error = standard_error(logs),
          .degrees_of_freedom = static_cast<double>(logs.size()) - 1};
}

// The degrees of freedom are Welch's.
Uncertain ratio_of(const Uncertain& one, const Uncertain& other) {
  Uncertain ratio{.value = one.value / other.value};
  if (one.relative_error && other.relative_error) {
    constexpr double kTiny = 1e-30;
    const double first = *one.relative_error * *one.relative_error + kTiny;
    const double second = *other.relative_error * *other.relative_error + kTiny;
    ratio.relative_error = std::sqrt(first + second);
    ratio.degrees_of_freedom =
        (first + second) * (first + second) /
        (first * first / one.degrees_of_freedom + second * second / other.degrees_of_freedom);
  }
  return ratio;
}

}  // namespace feedrate
