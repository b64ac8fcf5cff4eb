#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probes/records/machine.h"
#include "probes/records/statistics.h"
#include "probes/records/target.h"
#include "probes/records/workload.h"
#include "tuner/space.h"

// Plain records of one tune. Rates are samples a second.
namespace feedrate {

struct Trial {
  enum class Phase : std::uint8_t { kSearch, kConfirmation, kCeiling, kFirstEpoch, kLaterEpochs };

  Phase phase = Phase::kSearch;
  Config config;
  Outcome outcome;
  /// Of the budget, when it ended.
  double spent_seconds = 0;

  /// Whether it is of the workload itself, and not of the step alone or of another cache.
  bool comparable() const { return phase == Phase::kSearch || phase == Phase::kConfirmation; }
  const Measurement* measurement() const { return std::get_if<Measurement>(&outcome); }
  const Failure* failure() const { return std::get_if<Failure>(&outcome); }
};

/// Settings and their fresh measurement, or why there is none.
struct Figure {
  Config config;
  std::optional<double> samples_per_second;
  /// 95%.
  std::optional<Interval> interval;
  std::optional<std::string> failure;
  int probes = 0;
};

/// The tuned rate over the baseline's.
struct Gain {
  double ratio = 1;
  std::optional<Interval> interval;
  /// More than noise, and more than a tie.
  bool significant = false;
};

/// What the model of the search believes of some settings.
struct Belief {
  Config config;
  double samples_per_second = 0;
  Interval interval{};
};

/// One setting varied, with the others as recommended.
struct Curve {
  std::string name;
  std::vector<Belief> points;
};

struct Landscape {
  std::vector<Curve> curves;
  /// For pairs of workers and batch size, with prefetch at its best.
  std::vector<Belief> map;
  /// The best settings that were tried at each batch size.
  std::vector<Belief> by_batch_size;
};

enum class Bottleneck : std::uint8_t { kStep, kStorage, kDecode, kTransfer, kCpuQuota };

/// The tuned settings with a cache of decoded images.
struct DecodedResult {
  DecodedOffer offer;
  Figure first_epoch;
  Figure later_epochs;
  /// The job does not have it, and would gain.
  bool recommended = false;
};

struct Result {
  Figure tuned;
  Figure baseline;
  std::optional<Figure> zero_workers;
  /// The step alone, as with a perfect loader.
  std::optional<Figure> ceiling;
  std::optional<Gain> gain;
  std::optional<DecodedResult> decoded;
  /// The medians of the tuned settings' fresh probes.
  Measurement typical;
  /// The same for the baseline.
  std::optional<TimeUse> baseline_time;
  std::optional<Bottleneck> bottleneck;
  Landscape landscape;
  /// Why the search ended: "converged", "exhausted", "budget", or "starved" if the budget ended
  /// before it had looked around.
  std::string stopped;
};

struct Study {
  enum class Status : std::uint8_t { kRunning, kFinished, kInterrupted, kFailed };

  /// Its number in the store that holds it.
  std::optional<std::int64_t> id;
  /// The same in every store.
  std::string uid;
  Status status = Status::kRunning;
  /// In seconds since 1970.
  std::int64_t started = 0;
  Machine machine;
  /// With several ranks, the machine is rank 0's, and each rate the slowest rank's.
  std::optional<RankLayout> ranks;
  Workload workload;
  /// How it was asked for, without anything secret.
  std::string command_line;
  /// Tells, on its host, whether it still runs.
  std::string process;

  Space space;
  /// The settings in use today, as far as the user gave them.
  Config baseline;
  double budget_seconds = 60;
  std::optional<double> job_epochs;

  std::vector<Trial> trials;
  double spent_seconds = 0;
  /// Only a finished study has one.
  std::optional<Result> result;
  /// The study that seeded the search.
  std::optional<std::int64_t> warm_start;
  /// The unfinished study whose trials it began with.
  std::optional<std::int64_t> resumed_from;
  /// What the user should know, a sentence each.
  std::vector<std::string> notes;
};

/// The studies of like machines.
struct MachineSummary {
  Machine machine;
  std::vector<std::string> hosts;
  std::int64_t studies = 0;
  std::int64_t last_started = 0;
};

}  // namespace feedrate
