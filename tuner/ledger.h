#pragma once

#include <functional>
#include <vector>

#include "probes/records/target.h"
#include "tuner/study.h"

namespace feedrate {

struct Hooks {
  /// In seconds, from any start.
  std::function<double()> clock;
  /// Called as each trial is added to the study.
  std::function<void(const Study&)> on_trial = [](const Study&) {};
};

/// A probe's length and limit in a tune of this budget.
Request request_within(double budget_seconds);

/// Runs a study's trials and keeps its budget. The arguments must outlive it.
class Ledger {
 public:
  /// The study's spent seconds so far count too.
  Ledger(Target& target, Study& study, const Hooks& hooks);

  /// A trial costs the larger of its wall time and the seconds that it reports.
  Outcome run(Trial::Phase phase, const Config& config, std::optional<double> give_up_below = {});

  double probe_seconds() const;
  double left_seconds() const;
  /// What a trial of these settings is likely to cost.
  double cost_seconds(const Config& config = {}) const;

 private:
  double spent_seconds() const { return hooks_.clock() - start_; }

  Target& target_;
  Study& study_;
  const Hooks& hooks_;
  double start_;
  bool started_ = false;
  std::vector<std::pair<Config, double>> costs_;
};

}  // namespace feedrate
