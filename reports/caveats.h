#pragma once

#include <string>
#include <vector>

#include "tuner/study.h"

namespace feedrate {

/// What to know before trusting a study, a sentence each.
std::vector<std::string> caveats_of(const Study& study);

/// The same for one measurement.
std::vector<std::string> caveats_of(const Measurement& measurement, const Machine& machine);

/// "warm", "cold" or "partly warm".
std::optional<std::string> cache_state_of(const Measurement& measurement);

}  // namespace feedrate
