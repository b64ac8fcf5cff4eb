#pragma once

#include <Eigen/Core>
#include <span>

#include "tuner/grid.h"

namespace feedrate {

/// The log throughput that a pipeline of workers and a step would have, given a few unknowns such
/// as a worker's speed and where more workers stop helping. It is the search's prior mean: what it
/// gets wrong is left to the Gaussian process.
class Shape {
 public:
  static constexpr int kUnknowns = 15;
  using Unknowns = Eigen::Matrix<double, kUnknowns, 1>;

  /// The unknowns are `mean + spread * z`, with z standard normal and `spread` lower triangular.
  struct Prior {
    Unknowns mean;
    Eigen::MatrixXd spread;
  };

  Shape(const Grid& grid, std::span<const Point> points);

  Eigen::VectorXd operator()(const Unknowns& unknowns) const;
  /// Also gives a row of derivatives for each point.
  Eigen::VectorXd operator()(const Unknowns& unknowns, Eigen::MatrixXd& jacobian) const;

  /// Centred on what was measured at this shape's points.
  Prior prior(const Eigen::VectorXd& log_rates) const;

  /// For another machine or day, given what is known of this one.
  static Prior prior_for_sibling(const Unknowns& fitted, Eigen::MatrixXd covariance);

  /// Starts for a fit that explain a plateau in different ways.
  std::vector<Unknowns> starts(const Prior& prior, const Eigen::VectorXd& log_rates) const;

 private:
  Eigen::VectorXd evaluate(const Unknowns& unknowns, Eigen::MatrixXd* jacobian) const;

  Eigen::ArrayXd log_workers_;
  Eigen::ArrayXd overlaps_;
  Eigen::ArrayXd log_batch_;
  Eigen::ArrayXd log_prefetch_;
  Eigen::ArrayXd pinned_;
  double log_most_workers_ = 0;
  bool has_workers_ = false;
  bool has_prefetch_ = false;
};

}  // namespace feedrate
