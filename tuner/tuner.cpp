#include "tuner/tuner.h"

#include <algorithm>
#include <cmath>

#include "tuner/confirmation.h"
#include "tuner/diagnosis.h"
#include "tuner/landscape.h"
#include "tuner/search.h"

namespace feedrate {
namespace {

constexpr std::size_t kMostSearchTrials = 200;
constexpr std::size_t kMostFailuresAtFirst = 8;

/// A probe that is expected to gain less than this fraction is not worth its time.
constexpr double kLeastWorth = 0.0001;
constexpr std::size_t kMostWinners = 3;
constexpr int kCeilingProbes = 3;
constexpr int kLaterEpochProbes = 2;
/// With the first epoch's, which is twice as long, and the filling of a cache.
constexpr int kDecodedCosts = kLaterEpochProbes + 3;

class Tuner {
 public:
  Tuner(Target& target, Study& study, const Hooks& hooks, std::uint64_t seed)
      : target_(target),
        study_(study),
        ledger_(target, study, hooks),
        grid_(study.space),
        search_(
            grid_,
            [this](Point point) {
              const Config config = grid_.config(point);
              return !target_.misfit(config) && target_.worth_trying(config);
            },
            grid_.nearest(study.baseline, usual_point(64)), seed) {}

  void run(const Study* similar) {
    if (similar != nullptr && search_.start_from(*similar)) {
      study_.warm_start = similar->id;
    }
    for (const Trial& trial : study_.trials) {
      search_.tell(grid_.find(trial.config).value(), trial.outcome);
    }
    const std::string stopped = explore();
    try_cheaper();
    // A winner that fails when it is measured afresh gives way to the next.
    std::vector<Point> beaten;
    while (!study_.result && beaten.size() < kMostWinners) {
      const auto winner = search_.recommend(beaten);
      if (!winner) {
        break;
      }
      study_.result = conclude(*winner);
      beaten.push_back(*winner);
    }
    study_.status = study_.result ? Study::Status::kFinished : Study::Status::kFailed;
    if (study_.result) {
      study_.result->stopped = stopped;
    }
  }

 private:
  // What someone would pick without measuring. A gain over zero workers would flatter.
  Point usual_point(double batch_size) const {
    Point middle = 0;
    for (std::size_t axis = 0; axis < grid_.space().size(); ++axis) {
      const auto& values = grid_.space()[axis].values;
      middle = grid_.with(middle, axis, as_number(values.front()) ? (values.size() - 1) / 2 : 0);
    }
    const int sharing = study_.ranks ? study_.ranks->sharing_cores : 1;
    return grid_.nearest({{kWorkers, std::ceil(study_.machine.usable_cores / sharing)},
                          {kBatchSize, batch_size},
                          {kPrefetch, 2.0},
                          {kPinMemory, true},
                          {kReads, 32.0}},
                         middle);
  }

  // It has the winner's batch size, so that the gain is the loader's and not the batch's.
  Config baseline_for(Point winner) const {
    Point point = grid_.canonical(usual_point(grid_.knobs(winner).batch_size.value_or(0)));
    if (study_.baseline.empty() && target_.misfit(grid_.config(point))) {
      point = winner;
    }
    Config config = study_.baseline;
    config.merge(grid_.config(point));
    return config;
  }

  double confirmation_seconds() const {
    const bool decoded =
        !study_.trials.empty() && likely_wants_decoded(study_.trials.front().config);
    const double cost = ledger_.cost_seconds();
    return std::min(
        std::max(6 * cost, 0.3 * study_.budget_seconds) + (decoded ? kDecodedCosts * cost : 0),
        0.5 * study_.budget_seconds);
  }

  bool has_time_for(double trials) const {
    return ledger_.left_seconds() - confirmation_seconds() >= trials * ledger_.cost_seconds();
  }

  void probe(Point point) {
    const auto leaders = search_.beliefs(search_.proven());
    std::optional<double> clear_loss;
    if (!leaders.empty()) {
      clear_loss =
          0.85 * std::ranges::max(leaders, {}, &Belief::samples_per_second).samples_per_second;
    }
    search_.tell(point, ledger_.run(Trial::Phase::kSearch, grid_.config(point), clear_loss));
  }

  // The model is surest of itself before it has looked around.
  std::size_t least_trials() {
    const double bits = std::log2(static_cast<double>(grid_.size()));
    return static_cast<std::size_t>(bits * (search_.familiar() ? 1 : 2.5));
  }

  std::string explore() {
    for (int idle = 0; study_.trials.size() < kMostSearchTrials;) {
      const bool nothing_ran = search_.proven().empty();
      if (nothing_ran
              ? study_.trials.size() >= kMostFailuresAtFirst ||
                    (ledger_.left_seconds() <= 0 && study_.trials.size() > 1)
              : !has_time_for(std::min(4.0, 1 + static_cast<double>(study_.trials.size()) / 8))) {
        break;
      }
      const auto next = search_.suggest(ledger_.probe_seconds());
      if (!next || (!nothing_ran && search_.candidates() <= 1)) {
        return "exhausted";
      }
      idle = next->worth && next->worth < (search_.familiar() ? 3 : 1) * kLeastWorth ? idle + 1 : 0;
      if (idle >= 3 && study_.trials.size() >= least_trials()) {
        return "converged";
      }
      probe(next->point);
    }
    return 2 * search_.proven().size() < std::min(least_trials(), search_.candidates()) / 2 + 1
               ? "starved"
               : "budget";
  }

  // The search seeks speed alone. Cheaper settings that may tie are tried before they are trusted.
  void try_cheaper() {
    for (const double hope : {1.0, 1.0, 0.0, 1.0, 0.0, 0.0}) {
      if (has_time_for(1) && search_.candidates() > 1 && !search_.proven().empty()) {
        probe(search_.possible_tie(hope));
      }
    }
  }

  void tell(const Contender& contender) {
    if (const auto point = grid_.find(contender.config)) {
      for (const Measurement& measurement : contender.measurements) {
        search_.tell(*point, measurement);
      }
      if (contender.failure) {
        search_.tell(*point, *contender.failure);
      }
    }
  }

  Contender measured(const Config& config, Trial::Phase phase, int probes) {
    Contender contender{.config = config};
    while (std::ssize(contender.measurements) < probes && !contender.failure) {
      contender.probe(ledger_, phase);
    }
    return contender;
  }

  // A cache that the job does not have is only tried where decoding holds it back.
  bool wants_decoded(const Config& config, const Measurement& measurement) const {
    const auto offer = target_.decoded_offer(config);
    const auto bottleneck = bottleneck_of(measurement, study_.machine);
    return offer && (offer->in_use ||
                     (study_.job_epochs.value_or(2) > 1 &&
                      (bottleneck == Bottleneck::kDecode || bottleneck == Bottleneck::kCpuQuota)));
  }

  bool likely_wants_decoded(const Config& config) const {
    return std::ranges::any_of(study_.trials, [&](const Trial& trial) {
      return trial.measurement() &&
             number_in(trial.config, kWorkers) >= number_in(config, kWorkers) &&
             wants_decoded(config, *trial.measurement());
    });
  }

  DecodedResult with_decoded(const Contender& winner, const Figure& tuned) {
    DecodedResult decoded{
        .offer = target_.decoded_offer(winner.config).value(),
        .first_epoch = measured(winner.config, Trial::Phase::kFirstEpoch, 1).figure(0),
        .later_epochs = tuned};
    if (decoded.offer.in_use) {
      return decoded;
    }
    const Contender later = measured(winner.config, Trial::Phase::kLaterEpochs, kLaterEpochProbes);
    decoded.later_epochs = later.figure(0);
    if (const auto first = decoded.first_epoch.samples_per_second; first && !later.failure) {
      // Unless its length is given, a job is taken to be long enough to repay its first epoch.
      const double epochs = study_.job_epochs.value_or(10);
      const double rate =
          epochs / (1 / *first + (epochs - 1) / *decoded.later_epochs.samples_per_second);
      decoded.recommended =
          rate > 1.05 * tuned.interval.value_or(Interval{0, *tuned.samples_per_second})[1];
    }
    return decoded;
  }

  std::optional<Result> conclude(Point point) {
    Contender winner{.config = grid_.config(point)};
    Contender baseline{.config = baseline_for(point)};
    baseline.mishaps =
        std::ranges::any_of(
            study_.trials,
            [&](const Trial& trial) { return trial.failure() && trial.config == baseline.config; })
            ? 1
            : 0;
    if (const auto why = target_.misfit(baseline.config)) {
      baseline.failure = {.message = *why};
    }
    const Point alone = grid_.canonical(grid_.nearest({{kWorkers, 0.0}}, point));
    const bool show_zero =
        grid_.knobs(alone).workers == 0 && search_.allowed(alone) && ledger_.left_seconds() > 0;
    const double extras = (show_zero ? 1 : 0) + (target_.can_replay() ? kCeilingProbes : 0) +
                          (likely_wants_decoded(winner.config) ? kDecodedCosts : 0);
    confirm(
        ledger_, winner, baseline,
        std::min(confirmation_seconds(), ledger_.left_seconds() - extras * ledger_.cost_seconds()));
    tell(winner);
    if (baseline.config != winner.config) {
      tell(baseline);
    }

    if (winner.failure) {
      return std::nullopt;
    }
    const auto rival = grid_.find(baseline.config);
    if (const auto gain = gain_of(winner, baseline); rival && gain && !gain->significant) {
      point = gain_of(baseline, winner)->significant
                  ? *rival
                  : search_.cheapest_tie({point, *rival}).value_or(point);
      winner = point == *rival ? baseline : winner;
    }

    Result result{.tuned = winner.figure(search_.drift()),
                  .baseline = baseline.figure(search_.drift()),
                  .gain = gain_of(winner, baseline),
                  .typical = typical_of(winner.measurements)};
    result.bottleneck = bottleneck_of(result.typical, study_.machine);
    if (!baseline.failure) {
      result.baseline_time = typical_of(baseline.measurements).time;
    }
    if (show_zero && grid_.knobs(point).workers != 0 && number_in(baseline.config, kWorkers) != 0) {
      result.zero_workers = measured(grid_.config(alone), Trial::Phase::kConfirmation, 1).figure(0);
    }
    if (target_.can_replay()) {
      result.ceiling = measured(winner.config, Trial::Phase::kCeiling, kCeilingProbes).figure(0);
    }
    if (wants_decoded(winner.config, result.typical)) {
      result.decoded = with_decoded(winner, result.tuned);
    }
    result.landscape = landscape_of(search_, grid_, point);
    return result;
  }

  Target& target_;
  Study& study_;
  Ledger ledger_;
  Grid grid_;
  Search search_;
};

}  // namespace

// The fresh probes are left behind, since they are only fresh beside each other. So is a crash or
// a hang, which whatever ended the study may have caused.
void resume(Study& study, const Study& unfinished) {
  constexpr double kMostSpent = 0.6;
  const Grid grid(study.space);
  double spent = 0;
  for (const Trial& trial : unfinished.trials) {
    if (trial.phase == Trial::Phase::kSearch && grid.find(trial.config) &&
        (trial.measurement() != nullptr || trial.failure()->out_of_memory())) {
      study.trials.push_back(trial);
      spent = trial.spent_seconds;
    }
  }
  const double share = std::min(1.0, kMostSpent * study.budget_seconds / spent);
  for (Trial& trial : study.trials) {
    trial.spent_seconds *= share;
  }
  if (!study.trials.empty()) {
    study.spent_seconds += spent * share;
    study.resumed_from = unfinished.id;
  }
}

void tune(Target& target, Study& study, const Hooks& hooks, std::uint64_t seed,
          const Study* similar) {
  Tuner(target, study, hooks, seed).run(similar);
}

}  // namespace feedrate
