#pragma once

#include <string>
#include <vector>

#include "tuner/study.h"

// Pages about many studies, newest first. `bests` are finished, and one a machine and workload.
namespace feedrate {

/// One file that loads nothing else: the machines, each workload across them, and the history.
std::string overview_page(const std::vector<MachineSummary>& machines,
                          const std::vector<Study>& bests, const std::vector<Study>& history);

// The server's, which link to each other. `workloads` has a finished study of each.
std::string home_page(const std::vector<MachineSummary>& machines,
                      const std::vector<Study>& workloads, const std::vector<Study>& history);
/// A `full` one links to the next.
std::string history_page(const std::vector<Study>& history, std::size_t full);
/// Neither `history` here nor `bests` below may be empty.
std::string machine_page(const std::vector<Study>& bests, const std::vector<Study>& history);
std::string workload_page(const std::vector<Study>& bests);
std::string error_page(const std::string& why);

}  // namespace feedrate
