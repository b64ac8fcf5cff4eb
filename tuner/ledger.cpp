#include "tuner/ledger.h"

#include <algorithm>

namespace feedrate {
Ledger::Ledger(Target& target, Study& study, const Hooks& hooks)
    : target_(target), study_(study), hooks_(hooks), start_(hooks.clock() - study.spent_seconds) {}

// Many short probes teach the model more than a few long ones, until start-up costs dominate.
Request request_within(double budget_seconds) {
  const double seconds = std::clamp(budget_seconds / 75, 0.25, 5.0);
  return {.seconds = seconds, .limit_seconds = std::max(budget_seconds / 15, 3 * seconds)};
}

double Ledger::probe_seconds() const { return request_within(study_.budget_seconds).seconds; }

double Ledger::left_seconds() const { return study_.budget_seconds - spent_seconds(); }

double Ledger::cost_seconds(const Config& config) const {
  std::vector<double> all;
  std::vector<double> same;
  for (const auto& [tried, seconds] : costs_) {
    all.push_back(seconds);
    if (tried == config) {
      same.push_back(seconds);
    }
  }
  return all.empty() ? probe_seconds() : median(same.empty() ? all : same);
}

Outcome Ledger::run(Trial::Phase phase, const Config& config, std::optional<double> give_up_below) {
  const double before = spent_seconds();
  Request request = request_within(study_.budget_seconds);
  request.params = config;
  request.give_up_below = give_up_below;
  request.replay = phase == Trial::Phase::kCeiling;
  if (phase == Trial::Phase::kFirstEpoch || phase == Trial::Phase::kLaterEpochs) {
    request.decoded = target_.decoded_offer(config);
    request.first_epoch = phase == Trial::Phase::kFirstEpoch ? std::optional(true) : std::nullopt;
  }
  Outcome outcome = target_.probe(request);
  const auto* measurement = std::get_if<Measurement>(&outcome);
  const double reported = measurement != nullptr ? measurement->seconds
                                                 : std::get<Failure>(outcome).seconds.value_or(0);
  start_ -= std::max(0.0, reported - (spent_seconds() - before));
  study_.spent_seconds = spent_seconds();
  // The first trial also starts the target.
  if (measurement != nullptr && phase != Trial::Phase::kCeiling) {
    costs_.emplace_back(config, started_ ? study_.spent_seconds - before : reported);
  }
  started_ = true;
  if (measurement != nullptr && is_searched(study_.space, kBatchSize) &&
      measurement->usage.device_nearly_full()) {
    outcome = Failure{
        .kind = Failure::Kind::kOutOfDeviceMemory,
        .message = "it leaves under 10% of the GPU's memory free, which a long job may need"};
  }
  study_.trials.push_back({.phase = phase,
                           .config = config,
                           .outcome = outcome,
                           .spent_seconds = study_.spent_seconds});
  hooks_.on_trial(study_);
  return outcome;
}

}  // namespace feedrate
