#pragma once

#include <string>
#include <vector>

#include "tuner/study.h"

// Studies for people at a terminal.
namespace feedrate {

/// The verdict, the figures, what to know, and the settings to paste.
std::string result_text(const Study& study);

/// The recommended settings as they are typed: flags for the built-in loader, NAME=VALUE otherwise.
std::string settings_text(const Study& study);

/// One line on the latest trial.
std::string progress_text(const Study& study);

std::string measurement_text(const Measurement& measurement, const Config& config,
                             const Machine& machine);
std::string history_text(const std::vector<Study>& studies);
std::string machines_text(const std::vector<MachineSummary>& machines);

}  // namespace feedrate
