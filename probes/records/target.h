#pragma once

#include <cstdint>
#include <optional>

#include "probes/records/config.h"
#include "probes/records/measurement.h"

namespace feedrate {

struct Request {
  Config params;
  /// How long to measure for, after warming up.
  double seconds = 1;
  /// Past this, an estimate is wanted more than whole batches.
  std::optional<double> limit_seconds;
  /// The probe may end early once it is clearly slower than this many samples a second.
  std::optional<double> give_up_below;
  /// Run this many whole epochs, start-up included, whatever they take.
  std::optional<std::uint64_t> epochs;
  /// Repeat the step on one batch, as if the loader were perfect.
  bool replay = false;
};

/// Something to tune: give it settings, get a measurement or a failure.
class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  virtual Outcome probe(const Request& request) = 0;

  /// False for settings that are predicted not to fit in memory. They are never tried.
  virtual bool fits(const Config& /*config*/) const { return true; }

  /// Whether it has a step that Request::replay can time alone.
  virtual bool can_replay() const { return false; }
};

}  // namespace feedrate
