#pragma once

#include <Eigen/Core>
#include <random>
#include <span>
#include <vector>

#include "tuner/grid.h"

namespace feedrate {

/// Learns where memory runs out from which settings ran, for targets that cannot predict it.
///
/// A guess says that settings fit if a weighted sum of their workers and of their samples in
/// flight is at most one, and their batch is at most a limit. A crowd of guesses is kept consistent
/// with the outcomes by Metropolis steps, and votes.
class MemoryModel {
 public:
  /// `grid` must outlive this.
  MemoryModel(const Grid& grid, std::uint64_t seed);

  /// `weight` is the log of how much less likely the outcome is if a guess is wrong about it.
  void add(Point point, bool fitted, double weight);

  /// Of each point, that it fits.
  Eigen::ArrayXd chances(std::span<const Point> points) const;

 private:
  static constexpr int kTerms = 6;
  using Terms = Eigen::Array<float, kTerms, 1>;

  Terms terms(Point point) const;
  Eigen::ArrayXf usage(const Eigen::MatrixXf& terms, const Terms& guess) const;
  float misfit(const Terms& guess) const;
  float draw(int term);

  const Grid& grid_;
  std::mt19937_64 random_;
  Terms largest_ = Terms::Ones();
  std::vector<Terms> guesses_;
  Eigen::MatrixXf observed_{0, kTerms};
  Eigen::ArrayXf signs_;  // 1 where it fitted, -1 where not
  Eigen::ArrayXf weights_;
};

}  // namespace feedrate
