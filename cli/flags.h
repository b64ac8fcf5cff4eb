#pragma once

#include "cli/arguments.h"
#include "probes/workload/job.h"
#include "tuner/space.h"

// What flags mean. Wrong ones throw std::invalid_argument.
namespace feedrate {

/// `job` with the flags that were given applied to it.
Job with_flags(Job job, const WorkloadFlags& flags);

/// The data's folder as studies name it, if the flags give one.
std::optional<std::string> data_of(const WorkloadFlags& flags);

/// The ranges of the settings that were given, then those of each NAME=VALUES.
Space space_of(const SettingFlags& settings, const std::vector<std::string>& params = {});

}  // namespace feedrate
