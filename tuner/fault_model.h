#pragma once

#include <vector>

#include "tuner/grid.h"

namespace feedrate {

/// Learns whether crashes, hangs and errors follow one setting: one of its values, or all from
/// some value up or down. Failures with no such pattern are taken for bad luck.
class FaultModel {
 public:
  /// `grid` must outlive this.
  explicit FaultModel(const Grid& grid) : grid_(grid) {}

  void add(Point point, bool failed);

  /// That `point` lies outside whatever fails.
  double chance(Point point) const;

 private:
  const Grid& grid_;
  std::vector<std::pair<Point, bool>> outcomes_;
  /// For each axis and value, the probability of the patterns that cover it.
  std::vector<std::vector<double>> blame_;
};

}  // namespace feedrate
