#pragma once

#include <algorithm>
#include <optional>

namespace feedrate {

/// How long to wait for an answer before calling it a hang. It learns from the answers so far, so
/// that a hang costs little of the budget and a slow program is not cut off.
class Patience {
 public:
  /// Any answer gets `least_seconds`, and the first `first_start_seconds` on top. `fixed_seconds`
  /// overrides all.
  Patience(double least_seconds, double first_start_seconds,
           std::optional<double> fixed_seconds = {})
      : least_seconds_(least_seconds),
        first_start_seconds_(first_start_seconds),
        fixed_seconds_(fixed_seconds) {}

  double timeout_seconds(double expected_seconds, bool starting) const {
    const double start = start_seconds_ ? 2 * *start_seconds_ : first_start_seconds_;
    // Until a second answer, nothing tells how much of the first was starting up.
    const bool allow_start = starting || slowest_seconds_ == 0;
    return fixed_seconds_.value_or(
        std::max({least_seconds_, 3 + 2 * expected_seconds, 4 * slowest_seconds_}) +
        (allow_start ? start : 0));
  }

  /// The long wait for a first answer is made once.
  void gave_up() { first_start_seconds_ = 0; }

  void answered(double seconds, bool starting) {
    if (starting) {
      start_seconds_ = std::max(seconds, start_seconds_.value_or(0));
    } else {
      slowest_seconds_ = std::max(seconds, slowest_seconds_);
    }
  }

 private:
  double least_seconds_;
  double first_start_seconds_;
  std::optional<double> fixed_seconds_;
  std::optional<double> start_seconds_;
  double slowest_seconds_ = 0;
};

}  // namespace feedrate
