#pragma once

#include "cli/arguments.h"
#include "probes/workload/job.h"
#include "service/run_study.h"

// What flags mean. Wrong ones throw std::invalid_argument.
namespace feedrate {

/// `job` with the flags that were given applied to it.
Job with_flags(Job job, const WorkloadFlags& flags);

/// The data's folder as studies name it, if the flags give one.
std::optional<std::string> data_of(const WorkloadFlags& flags);

/// The ranges of the settings that were given, then those of each NAME=VALUES.
Space space_of(const SettingFlags& settings, const std::vector<std::string>& params = {});

TuneOptions tune_options_of(const Arguments& arguments, double usual_budget_seconds);

}  // namespace feedrate
