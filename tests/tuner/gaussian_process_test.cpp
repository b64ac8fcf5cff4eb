#include "tuner/gaussian_process.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "tuner/shape.h"

namespace feedrate {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Inputs line(const VectorXd& places) {
  return {.features = places, .basis = MatrixXd(places.size(), 0)};
}

const Matern kKernel{.amplitude = 2, .lengths = VectorXd::Constant(1, 0.5)};

double matern(double distance) {
  const double r = std::sqrt(5) * distance / 0.5;
  return 4 * (1 + r + r * r / 3) * std::exp(-r);
}

TEST(GaussianProcess, OneObservationHasItsClosedForm) {
  const GaussianProcess process(kKernel, line(VectorXd{{0.2}}), VectorXd{{3}}, MatrixXd{{0.25}});
  const Posterior posterior = process.predict(line(VectorXd{{0.5, 0.9}}));
  EXPECT_NEAR(posterior.mean[1], matern(0.7) / 4.25 * 3, 1e-12);
  EXPECT_NEAR(posterior.variance[1], 4 - matern(0.7) * matern(0.7) / 4.25, 1e-12);
  EXPECT_NEAR(posterior.covariance[1], matern(0.4) - matern(0.3) * matern(0.7) / 4.25, 1e-12);
  EXPECT_NEAR(process.log_likelihood(), -4.5 / 4.25 - std::log(2 * std::numbers::pi * 4.25) / 2,
              1e-12);
}

TEST(GaussianProcess, RepeatsAreWeightedByTheirPrecision) {
  const GaussianProcess process(kKernel, line(VectorXd{{0.0, 0.0}}), VectorXd{{1.0, 4.0}},
                                MatrixXd{{0.5, 0}, {0, 2}});
  const Posterior posterior = process.predict(line(VectorXd{{0.0}}));
  const double precision = 1 / 4.0 + 1 / 0.5 + 1 / 2.0;
  EXPECT_NEAR(posterior.mean[0], (1 / 0.5 + 4 / 2.0) / precision, 1e-12);
  EXPECT_NEAR(posterior.variance[0], 1 / precision, 1e-12);
}

TEST(GaussianProcess, ABasisAloneIsRidgeRegression) {
  const VectorXd x{{1.0, 2.0, 3.0}};
  const VectorXd y{{2.1, 3.9, 6.2}};
  const GaussianProcess process({.amplitude = 0, .lengths = VectorXd::Ones(1)}, {x, x}, y,
                                0.1 * MatrixXd::Identity(3, 3));
  const Posterior posterior = process.predict({MatrixXd{{10}}, MatrixXd{{10}}});
  EXPECT_NEAR(posterior.mean[0], 10 * x.dot(y) / (x.dot(x) + 0.1), 1e-9);
  EXPECT_NEAR(posterior.variance[0], 100 * 0.1 / (x.dot(x) + 0.1), 1e-9);
}

class RandomProcess : public ::testing::Test {
 protected:
  GaussianProcess process(Eigen::Index count = 12) const {
    return {kernel,
            {inputs.features.topRows(count), inputs.basis.topRows(count)},
            values.head(count),
            noise.topLeftCorner(count, count)};
  }

  Matern kernel{.amplitude = 0.7, .lengths = VectorXd{{0.4, 1.5}}};
  Inputs inputs{MatrixXd::Random(12, 2), MatrixXd::Random(12, 3)};
  VectorXd values = VectorXd::Random(12);
  MatrixXd noise = 0.05 * MatrixXd::Identity(12, 12);
};

TEST_F(RandomProcess, HasTheGradientOfItsLikelihood) {
  const LikelihoodGradient gradient = process().gradient();
  const auto by_log_of = [&](double& parameter) {
    const double before = process().log_likelihood();
    parameter *= std::exp(1e-6);
    return (process().log_likelihood() - before) / 1e-6;
  };
  EXPECT_NEAR(gradient.log_amplitude, by_log_of(kernel.amplitude), 1e-3);
  EXPECT_NEAR(gradient.log_lengths[0], by_log_of(kernel.lengths[0]), 1e-3);
  EXPECT_NEAR(gradient.log_lengths[1], by_log_of(kernel.lengths[1]), 1e-3);
  EXPECT_NEAR(gradient.noise(5, 5) * 0.05, by_log_of(noise(5, 5)), 1e-3);
}

TEST_F(RandomProcess, LeavesOneOutAsARefitWould) {
  const Posterior without =
      process(11).predict({inputs.features.bottomRows(1), inputs.basis.bottomRows(1)});
  const Surprise surprise = process().leave_one_out();
  EXPECT_NEAR(surprise.residual[11], values[11] - without.mean[0], 1e-9);
  EXPECT_NEAR(surprise.variance[11], without.variance[0] + 0.05, 1e-9);
}

TEST_F(RandomProcess, PredictsManyPointsAsItDoesOne) {
  const Inputs many{MatrixXd::Random(700, 2), MatrixXd::Random(700, 3)};
  const Posterior all = process().predict(many);
  const Posterior last = process().predict({many.features.bottomRows(1), many.basis.bottomRows(1)});
  EXPECT_NEAR(all.variance[699], last.variance[0], 1e-9);
  EXPECT_TRUE(all.mean.isApprox(process().predict_mean(many)));
}

TEST(Shape, HasTheDerivativesThatItStates) {
  const Grid grid({parse_parameter(kWorkers, "0..40"), parse_parameter(kBatchSize, "8..512"),
                   parse_parameter(kPrefetch, "1..8"), parse_parameter(kPinMemory, "false,true")});
  const auto points = grid.spread(1000, 0);
  const Shape shape(grid, points);
  const Shape::Unknowns unknowns = shape.prior(VectorXd::Zero(std::ssize(points))).mean;
  MatrixXd jacobian;
  const VectorXd at = shape(unknowns, jacobian);
  for (int unknown = 0; unknown < Shape::kUnknowns; ++unknown) {
    const VectorXd slope = (shape(unknowns + 1e-6 * Shape::Unknowns::Unit(unknown)) - at) / 1e-6;
    EXPECT_LT((slope - jacobian.col(unknown)).cwiseAbs().maxCoeff(), 1e-4) << unknown;
  }
}

}  // namespace
}  // namespace feedrate
