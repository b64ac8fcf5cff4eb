#include "tuner/memory_model.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace feedrate {
namespace {

constexpr int kGuesses = 64;

}  // namespace

MemoryModel::MemoryModel(const Grid& grid, std::uint64_t seed)
    : grid_(grid), random_(seed), guesses_(kGuesses) {
  largest_ = terms(grid.size() - 1).max(1);
  for (Terms& guess : guesses_) {
    for (int term = 0; term < kTerms; ++term) {
      guess[term] = draw(term);
    }
  }
}

// Prefetch may count in total or for each worker, and pinning may hold a second copy. The last
// term is the device's, which has a limit of its own. Each is 1 at the largest settings.
MemoryModel::Terms MemoryModel::terms(Point point) const {
  const Knobs knobs = grid_.knobs(point);
  const auto workers = static_cast<float>(knobs.workers.value_or(1));
  const auto batch = static_cast<float>(knobs.batch_size.value_or(1));
  const auto depth = static_cast<float>(knobs.prefetch.value_or(1));
  const auto pinned = static_cast<float>(knobs.pin_memory.value_or(0));
  return Terms(workers, batch * (depth + 2), workers * batch * depth, workers * batch,
               pinned * batch * (depth + 2), batch) /
         largest_;
}

// A term is absent, or has a weight that is even on a log scale.
float MemoryModel::draw(int term) {
  constexpr std::array<float, kTerms> kPresent{0.7F, 0.7F, 0.4F, 0.25F, 0.25F, 0.35F};
  constexpr std::array<float, kTerms> kHeaviest{8, 50, 500, 50, 10, 16};
  std::uniform_real_distribution<float> uniform;
  return uniform(random_) < kPresent.at(term)
             ? 0.1F * std::pow(10 * kHeaviest.at(term), uniform(random_))
             : 0;
}

Eigen::ArrayXf MemoryModel::usage(const Eigen::MatrixXf& terms, const Terms& guess) const {
  const Eigen::ArrayXf host =
      terms.leftCols<kTerms - 1>().lazyProduct(guess.head<kTerms - 1>().matrix());
  return host.max(terms.col(kTerms - 1).array() * guess[kTerms - 1]);
}

// A guess that is just wrong costs little, which gives the steps a slope to follow.
float MemoryModel::misfit(const Terms& guess) const {
  const Eigen::ArrayXf used = usage(observed_, guess);
  const Eigen::ArrayXf wrong = (signs_ * (used - 1) / (used + 1)).max(0);
  return (weights_ * wrong / (wrong + 0.01F)).sum();
}

void MemoryModel::add(Point point, bool fitted, double weight) {
  const Eigen::Index last = observed_.rows();
  observed_.conservativeResize(last + 1, Eigen::NoChange);
  signs_.conservativeResize(last + 1);
  weights_.conservativeResize(last + 1);
  observed_.row(last) = terms(point);
  signs_[last] = fitted ? 1 : -1;
  weights_[last] = static_cast<float>(weight);

  // Guesses that the outcome refutes give way to copies of those that it bears out.
  std::vector<double> odds(guesses_.size());
  std::ranges::transform(guesses_, odds.begin(), [&](const Terms& guess) {
    return (usage(observed_.bottomRows(1), guess)[0] <= 1) == fitted ? 1 : std::exp(-weight);
  });
  std::discrete_distribution<std::size_t> pick(odds.begin(), odds.end());
  std::uniform_real_distribution<float> uniform;
  const auto before = guesses_;
  for (std::size_t i = 0; i < guesses_.size(); ++i) {
    Terms& guess = guesses_[i] = before[odds[i] == 1 ? i : pick(random_)];
    float cost = misfit(guess);
    for (int step = 0; step < (fitted && odds[i] == 1 ? 2 : 12) * kTerms; ++step) {
      Terms moved = guess;
      const int term = step % kTerms;
      moved[term] = uniform(random_) < 0.5
                        ? draw(term)
                        : moved[term] * std::exp(0.5F * (uniform(random_) - 0.5F));
      if (const float moved_cost = misfit(moved); uniform(random_) < std::exp(cost - moved_cost)) {
        guess = moved;
        cost = moved_cost;
      }
    }
  }
}

Eigen::ArrayXd MemoryModel::chances(std::span<const Point> points) const {
  Eigen::MatrixXf all(points.size(), kTerms);
  for (Eigen::Index row = 0; row < all.rows(); ++row) {
    all.row(row) = terms(points[row]);
  }
  Eigen::ArrayXf votes = Eigen::ArrayXf::Zero(all.rows());
  for (const Terms& guess : guesses_) {
    votes += (usage(all, guess) <= 1).cast<float>();
  }
  return votes.cast<double>() / kGuesses;
}

}  // namespace feedrate
