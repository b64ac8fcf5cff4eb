#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "probes/records/target.h"
#include "service/log_file.h"
#include "tuner/study.h"

namespace feedrate {

/// How a front end hears of a job while it runs.
struct Listener {
  std::function<void(const std::string&)> say = [](const std::string&) {};
  std::function<void(const Study&)> on_trial = [](const Study&) {};
};

/// What a tune is asked, whatever its target.
struct TuneOptions {
  /// The ranges that were given; a target may have defaults for others.
  Space space;
  Config baseline;
  double budget_seconds = 60;
  std::optional<double> job_epochs;
  /// Tune even if an answer is stored.
  bool force = false;
  std::optional<double> probe_timeout_seconds;
  /// Of the search's random choices.
  std::uint64_t seed = 0;
  std::filesystem::path store;
  std::optional<std::filesystem::path> log;
  std::string command_line;
};

/// A study of this machine that has not begun. Throws std::invalid_argument.
Study new_study(const TuneOptions& options, Machine machine, Workload workload, Space space);

LogFile log_for(const TuneOptions& options, const Study& study);

/// Returns the stored answer to `study` if there is one. Otherwise it calls `start` for a target,
/// tunes it and saves each trial. A store that fails is reported, and the tune goes on. Throws
/// Interrupted after saving what has finished.
Study run_study(Study study, const std::function<Target&(Study&)>& start,
                const TuneOptions& options, const Listener& listener);

}  // namespace feedrate
