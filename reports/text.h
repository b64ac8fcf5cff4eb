#pragma once

#include <string>
#include <vector>

#include "reports/layout.h"
#include "tuner/study.h"

// Studies for people at a terminal.
namespace feedrate {

/// The verdict, the figures, what to know, and the settings to paste.
std::string result_text(const Study& study);

/// The recommended settings as they are typed: flags for the built-in loader, NAME=VALUE otherwise.
std::string settings_text(const Study& study);

/// A heading, and a row for each rank.
Rows rank_rows(const Measurement& measurement);

/// A few, and how many more.
std::string hosts_text(std::vector<std::string> hosts);

/// One line on the latest trial.
std::string progress_text(const Study& study);

std::string measurement_text(const Measurement& measurement, const Config& config,
                             const Machine& machine);
std::string history_text(const std::vector<Study>& studies);
std::string machines_text(const std::vector<MachineSummary>& machines);

}  // namespace feedrate
