#pragma once

#include <vector>

#include "tuner/grid.h"

namespace feedrate {

/// Learns whether crashes, hangs and errors follow patterns: one value of a setting, or all its
/// values from some value up or down. Failures with no such pattern are taken for bad luck.
class FaultModel {
 public:
  /// `grid` must outlive this.
  explicit FaultModel(const Grid& grid) : grid_(grid) {}

  void add(Point point, bool failed);

  /// That `point` lies outside whatever fails.
  double chance(Point point) const;

 private:
  using Outcomes = std::vector<std::pair<Point, bool>>;
  /// For each axis and value, the probability of the patterns that cover it.
  using Blame = std::vector<std::vector<double>>;

  Blame blame_for(const Outcomes& outcomes) const;
  double blamed(const Blame& blame, Point point) const;

  const Grid& grid_;
  Outcomes outcomes_;
  std::vector<Blame> blames_;
};

}  // namespace feedrate
