#pragma once

#include <Eigen/Cholesky>

#include "tuner/shape.h"

namespace feedrate {

struct ShapeFit {
  Shape::Prior prior;
  /// The likeliest ones, and their covariance by Laplace's method.
  Shape::Unknowns unknowns;
  Eigen::MatrixXd covariance;
  /// -2 log evidence, up to a constant: comparable between priors.
  double cost = 0;
};

/// Descends from `start` by Gauss-Newton. `rest` is the covariance of what the shape leaves of
/// `log_rates`.
ShapeFit fit_shape(const Shape& shape, const Eigen::VectorXd& log_rates,
                   const Eigen::LLT<Eigen::MatrixXd>& rest, const Shape::Prior& prior,
                   const Shape::Unknowns& start);

}  // namespace feedrate
