#pragma once

#include "loader/device/loader.h"
#include "probes/machine/usage.h"
#include "probes/records/target.h"
#include "probes/training/step.h"

namespace feedrate {

/// Feeds `step`, if there is one, from where the loader stands until the meter has seen enough.
/// If batches are too slow for the request's limit, it gives the workers' rate as an estimate.
Measurement timed_run(Loader& loader, Step* step, const Request& request, std::size_t round_batches,
                      UsageWatch& watch);

/// The step alone, over and over on one batch.
Measurement timed_replay(Step& step, std::int64_t batch_size, double samples_per_step,
                         const Request& request);

}  // namespace feedrate
