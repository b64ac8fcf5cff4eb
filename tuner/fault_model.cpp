#include "tuner/fault_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace feedrate {
namespace {

struct Counts {
  double failures = 0;
  double successes = 0;

  Counts operator-(const Counts& other) const {
    return {failures - other.failures, successes - other.successes};
  }
};

// The log probability of the counts, if failures come at an unknown rate that is probably low:
// Beta(1, 9).
double log_by_luck(const Counts& counts) {
  return std::lgamma(counts.failures + 1) + std::lgamma(counts.successes + 9) -
         std::lgamma(counts.failures + counts.successes + 10);
}

}  // namespace

// Each round looks for one pattern, among the outcomes that earlier rounds leave unexplained.
void FaultModel::add(Point point, bool failed) {
  outcomes_.emplace_back(point, failed);
  blames_.clear();
  for (Outcomes left = outcomes_;
       std::ranges::any_of(left, [](const auto& outcome) { return outcome.second; });) {
    const Blame& blame = blames_.emplace_back(blame_for(left));
    if (std::erase_if(
            left, [&](const auto& outcome) { return blamed(blame, outcome.first) > 0.5; }) == 0) {
      break;
    }
  }
}

FaultModel::Blame FaultModel::blame_for(const Outcomes& outcomes) const {
  Blame blames(grid_.space().size());
  double total = 1;  // the odds of luck alone
  for (std::size_t axis = 0; axis < blames.size(); ++axis) {
    const std::size_t size = grid_.space()[axis].values.size();
    std::vector<Counts> below(size + 1);
    for (const auto& [tried, lost] : outcomes) {
      for (std::size_t end = grid_.index(tried, axis) + 1; end <= size; ++end) {
        ++(lost ? below[end].failures : below[end].successes);
      }
    }
    // Odds are added where a pattern begins and taken off where it ends, then summed up.
    std::vector<double>& blame = blames[axis];
    blame.resize(size + 1);
    for (std::size_t value = 0; value < size && size > 1; ++value) {
      for (const auto& [begin, end] :
           {std::pair(value, value + 1), {value, size}, {0, value + 1}}) {
        const Counts inside = below[end] - below[begin];
        const double log_odds = std::log(0.01) * inside.successes +
                                log_by_luck(below[size] - inside) - log_by_luck(below[size]);
        const double odds = inside.failures == 0
                                ? 0
                                : std::exp(std::min(log_odds, 20.0)) /
                                      static_cast<double>(3 * size * blames.size());
        blame[begin] += odds;
        blame[end] -= odds;
        total += odds;
      }
    }
    std::partial_sum(blame.begin(), blame.end(), blame.begin());
  }
  for (auto& blame : blames) {
    std::ranges::for_each(blame, [&](double& odds) { odds /= total; });
  }
  return blames;
}

double FaultModel::blamed(const Blame& blame, Point point) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < blame.size(); ++axis) {
    sum += blame[axis][grid_.index(point, axis)];
  }
  return std::min(sum, 1.0);
}

double FaultModel::chance(Point point) const {
  double chance = 1;
  for (const Blame& blame : blames_) {
    chance *= 1 - blamed(blame, point);
  }
  return chance;
}

}  // namespace feedrate
