#pragma once

#include <optional>
#include <span>

#include "tuner/study.h"

namespace feedrate {

/// Each figure's median over the probes that have it.
Measurement typical_of(std::span<const Measurement> repeats);

/// What holds the job back. Absent if the target does not say where its time goes.
std::optional<Bottleneck> bottleneck_of(const Measurement& measurement, const Machine& machine);

}  // namespace feedrate
