#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "probes/records/measurement.h"

namespace feedrate {

using Interval = std::array<double, 2>;

/// A positive quantity whose logarithm has a known standard error.
struct Uncertain {
  double value = 0;
  /// Absent if nothing is known of the spread.
  std::optional<double> relative_error;
  double degrees_of_freedom = 0;

  /// 95%.
  std::optional<Interval> interval() const;
};

/// The t that leaves 2.5% of Student's distribution above it.
double student_t_975(double degrees_of_freedom);

double median(std::vector<double> values);

/// Of the mean of at least two values.
double standard_error(std::span<const double> values);

/// From one probe's blocks.
Uncertain rate_of(const Measurement& measurement);

/// From repeated probes of one setting. Probes that something else plainly slowed are left out.
Uncertain rate_of(std::span<const Measurement> repeats);

/// `one` over `other`, measured independently.
Uncertain ratio_of(const Uncertain& one, const Uncertain& other);

}  // namespace feedrate
