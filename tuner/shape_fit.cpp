#include "tuner/shape_fit.h"

namespace feedrate {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Minimises rᵀC⁻¹r + zᵀz, where r is what the shape leaves, C is `rest`, and z is the prior's.
ShapeFit fit_shape(const Shape& shape, const VectorXd& log_rates, const Eigen::LLT<MatrixXd>& rest,
                   const Shape::Prior& prior, const Shape::Unknowns& start) {
  constexpr int kMostSteps = 12;
  constexpr int kMostHalvings = 6;
  const auto whitened = [&](const VectorXd& predicted) -> VectorXd {
    return rest.matrixL().solve(log_rates - predicted);
  };
  ShapeFit fit{.prior = prior, .unknowns = start};
  VectorXd z = prior.spread.triangularView<Eigen::Lower>().solve(VectorXd(start - prior.mean));
  Eigen::LLT<MatrixXd> curvature;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    MatrixXd jacobian;
    const VectorXd residual = whitened(shape(fit.unknowns, jacobian));
    const MatrixXd slopes = rest.matrixL().solve(jacobian * prior.spread);
    curvature.compute(slopes.transpose() * slopes + MatrixXd::Identity(z.size(), z.size()));
    const double before = fit.cost = residual.squaredNorm() + z.squaredNorm();
    VectorXd step = curvature.solve(slopes.transpose() * residual - z);
    for (int halvings = 0; halvings < kMostHalvings && fit.cost == before; ++halvings, step /= 2) {
      const Shape::Unknowns moved = prior.mean + prior.spread * (z + step);
      if (const double cost = whitened(shape(moved)).squaredNorm() + (z + step).squaredNorm();
          cost < before) {
        z += step;
        fit.unknowns = moved;
        fit.cost = cost;
      }
    }
    if (before - fit.cost < 0.02) {
      break;
    }
  }
  fit.cost += 2 * curvature.matrixLLT().diagonal().array().log().sum();
  fit.covariance = prior.spread * curvature.solve(prior.spread.transpose());
  return fit;
}

}  // namespace feedrate
