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
  /// Called often, during other long work.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

class Ranks;

constexpr double kBudgetSeconds = 60;

/// What a tune is asked, whatever its target.
struct TuneOptions {
  /// The ranges that were given; a target may have defaults for others.
  Space space;
  Config baseline;
  double budget_seconds = kBudgetSeconds;
  std::optional<double> job_epochs;
  /// Tune even if an answer is stored.
  bool force = false;
  /// Give a stored answer only if one probe bears it out.
  bool check_stored = false;
  /// The user's name for the workload, which stands in for looking at the data.
  std::optional<std::string> key;
  std::optional<double> probe_timeout_seconds;
  /// Of the search's random choices.
  std::uint64_t seed = 0;
  /// A file or a server.
  std::string store;
  /// If this process is one of several. All must make the same call, and all get the same study.
  Ranks* ranks = nullptr;
  /// Which of the visible GPUs is this rank's, going round if there are fewer.
  int gpu = 0;
  std::optional<std::filesystem::path> log;
  std::string command_line;
};

/// A study of this machine that has not begun. Throws std::invalid_argument.
Study new_study(const TuneOptions& options, Machine machine, Workload workload, Space space);

/// Throws std::invalid_argument if a step's time is `given` for more than one batch size.
void check_step_time(bool given, const Space& space, const Config& baseline);

/// A workload's fingerprint for the ranks that run it.
std::string for_ranks(const std::string& fingerprint, const TuneOptions& options);

/// Among ranks, "cuda" is this one's own GPU.
std::string rank_device(const std::string& name, const Machine& machine,
                        const TuneOptions& options);

std::string new_uid();
LogFile log_for(const TuneOptions& options, const std::string& uid);

constexpr const char* kPinningNote = "Pinned memory was not searched: it only matters with a GPU.";

/// The newest finished study of this workload on this machine, whatever it was asked.
std::optional<Study> stored_study(const Machine& machine, const std::string& workload,
                                  const TuneOptions& options, const Listener& listener);

/// Returns the stored answer to `study` if there is one. Otherwise it calls `start` for a target,
/// tunes it, from the trials of a study that was cut off if there is one, and saves each trial. A
/// store that fails is reported, and the tune goes on. Throws Interrupted after saving what has
/// finished.
Study run_study(Study study, const std::function<Target&(Study&)>& start,
                const TuneOptions& options, const Listener& listener);

}  // namespace feedrate
