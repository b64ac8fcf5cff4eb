#include "tuner/confirmation.h"

#include <cmath>

#include "tuner/search.h"

namespace feedrate {
namespace {

constexpr std::size_t kLeastRepeats = 5;
constexpr std::size_t kMostRepeats = 40;
constexpr double kWantedHalfWidth = 0.015;

bool precise(const Contender& contender, double half_width) {
  if (contender.measurements.size() < kLeastRepeats) {
    return false;
  }
  const Uncertain rate = rate_of(contender.measurements);
  return contender.measurements.size() >= kMostRepeats ||
         rate.interval().value()[1] <= rate.value * (1 + half_width);
}

// A baseline that is far behind needs few probes, which leaves more for the winner.
bool needs_more(const Contender& baseline, const Contender& winner) {
  if (baseline.failure || precise(baseline, kWantedHalfWidth)) {
    return false;
  }
  const auto gain = baseline.measurements.size() >= 4 ? gain_of(winner, baseline) : std::nullopt;
  return !gain || (*gain->interval)[0] < 1.15;
}

}  // namespace

void Contender::probe(Ledger& ledger, Trial::Phase phase) {
  const Outcome outcome = ledger.run(phase, config);
  if (const auto* measurement = std::get_if<Measurement>(&outcome)) {
    measurements.push_back(*measurement);
  } else if (const auto& mishap = std::get<Failure>(outcome);
             mishap.out_of_memory() || ++mishaps > measurements.size() + 1) {
    failure = mishap;
  }
}

Figure Contender::figure(double drift) const {
  if (failure) {
    return {.config = config, .failure = failure->message};
  }
  Uncertain rate = rate_of(measurements);
  if (rate.relative_error) {
    rate.relative_error = std::hypot(*rate.relative_error, 0.8 * drift);
  }
  return {.config = config,
          .samples_per_second = rate.value,
          .interval = rate.interval(),
          .probes = static_cast<int>(measurements.size())};
}

void confirm(Ledger& ledger, Contender& winner, Contender& baseline, double seconds) {
  const double floor_seconds = std::max(ledger.left_seconds() - seconds, 0.0);
  const bool distinct = winner.config != baseline.config;
  for (std::size_t turn = 0; !winner.failure; ++turn) {
    const bool baseline_open = distinct && needs_more(baseline, winner);
    if (!baseline_open && precise(winner, kWantedHalfWidth)) {
      break;
    }
    // In the order W B W, as the winner's figure matters most.
    Contender& next = baseline_open && turn % 3 == 1 ? baseline : winner;
    // Two probes each give an interval even from a target that states no error of its own.
    const bool owed =
        winner.measurements.size() < 2 || (baseline_open && baseline.measurements.size() < 2);
    if (!owed && ledger.left_seconds() - ledger.cost_seconds(next.config) < floor_seconds) {
      break;
    }
    next.probe(ledger);
  }
  if (!distinct) {
    baseline = winner;
  }
}

std::optional<Gain> gain_of(const Contender& one, const Contender& other) {
  if (one.failure || other.failure || one.measurements.empty() || other.measurements.empty()) {
    return std::nullopt;
  }
  if (one.config == other.config) {
    return Gain{};
  }
  return gain_of(one.measurements, other.measurements);
}

Gain gain_of(std::span<const Measurement> one, std::span<const Measurement> other) {
  const Uncertain ratio = ratio_of(rate_of(one), rate_of(other));
  const auto interval = ratio.interval();
  return Gain{.ratio = ratio.value,
              .interval = interval,
              .significant = interval && (*interval)[0] > 1 && ratio.value > 1 + kTie};
}

}  // namespace feedrate
