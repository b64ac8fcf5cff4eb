#pragma once

#include "probes/records/measurement.h"

namespace feedrate {

/// A step that is too slow to repeat within a probe.
struct SlowStep {
  double samples = 0;
  double seconds = 0;
  /// The cores that it shares with the workers; zero if it runs elsewhere.
  double cpu_cores = 0;
};

/// The rate of `step` when it is fed by a loader that was measured alone. `overlaps` says that the
/// loader works during the step.
Measurement estimate_with(const SlowStep& step, Measurement loader_alone, bool overlaps);

}  // namespace feedrate
