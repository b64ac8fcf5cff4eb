#include "probes/estimate.h"

#include <algorithm>

namespace feedrate {

Measurement estimate_with(const SlowStep& step, Measurement loader_alone, bool overlaps) {
  Measurement result = std::move(loader_alone);
  const double loading_seconds = step.samples / result.rate();
  const double loading_cpu_seconds = loading_seconds * result.usage.cpu_cores.value_or(0);
  const double busy_seconds =
      step.seconds + (overlaps && step.cpu_cores > 0 ? loading_cpu_seconds / step.cpu_cores : 0);
  const double batch_seconds =
      overlaps ? std::max(busy_seconds, loading_seconds) : busy_seconds + loading_seconds;

  // The seconds stay those that were spent, since a budget is charged for them.
  result.samples = step.samples / batch_seconds * result.seconds;
  result.estimate = true;
  if (result.relative_error) {
    *result.relative_error *= loading_seconds / batch_seconds;
  }
  result.time.step_fraction = busy_seconds / batch_seconds;
  result.time.waiting_fraction = 1 - busy_seconds / batch_seconds;
  result.time.transfer_fraction.reset();
  result.usage = {.foreign_cpu_cores = result.usage.foreign_cpu_cores,
                  .memory_bytes = result.usage.memory_bytes};
  return result;
}

}  // namespace feedrate
