#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "probes/workload/job.h"
#include "service/run_study.h"
#include "tuner/comparison.h"

namespace feedrate {

/// For each library's tune.
constexpr double kLibraryBudgetSeconds = 10;

struct CompareOptions {
  /// By default, all that are installed.
  std::vector<std::string> libraries;
  /// Other environments' interpreters, to look for libraries in.
  std::vector<std::string> pythons;
  /// Converted data goes to a new folder in this one, which is removed afterwards.
  std::filesystem::path scratch;
  std::optional<std::uint64_t> samples;
  int rounds = 5;
};

/// Tunes each library on `job` and stores the studies, then measures them in turns. A library that
/// fails is an entrant with a cause. Wrong input throws std::invalid_argument.
Comparison compare_libraries(Job job, const CompareOptions& how, const TuneOptions& options,
                             const Listener& listener);

}  // namespace feedrate
