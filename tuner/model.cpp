// Around its best fit the shape is linear in its unknowns, so their uncertainty enters the
// Gaussian process as basis functions, and all else is exact.
#include "tuner/model.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tuner/features.h"

namespace feedrate {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The prior of a hyperparameter.
struct LogNormal {
  double median;
  double deviation;

  /// Of the log density, by the value's logarithm.
  double slope(double value) const { return -std::log(value / median) / (deviation * deviation); }
};

// The shape says nothing of parameters with other names, so there the process must do it all.
constexpr LogNormal kSmallAmplitude{.median = 0.05, .deviation = 0.8};
constexpr LogNormal kLargeAmplitude{.median = 0.3, .deviation = 1};
constexpr LogNormal kLength{.median = 1.0, .deviation = 0.6};
constexpr LogNormal kNoise{.median = 0.025, .deviation = 0.7};
constexpr LogNormal kDrift{.median = 0.01, .deviation = 1.2};
constexpr double kLeastNoise = 0.003;
/// The machine's speed is forgotten over about this many probes.
constexpr double kDriftProbes = 12;
/// One probe in twenty is slowed, by anything up to this in the logarithm.
constexpr double kDeepestOutlier = 0.5;
constexpr double kOutlierDensity = 0.05 / kDeepestOutlier;
/// The odds for a similar study's prior beforehand, as a cost.
constexpr double kInheritedBonus = 4;
constexpr double kQuirksKept = 0.8;

const LogNormal& amplitude_prior(const Grid& grid) {
  return grid.is_pipeline() ? kSmallAmplitude : kLargeAmplitude;
}

}  // namespace

struct Model::Data {
  Shape shape;
  MatrixXd features;
  VectorXd log_rates;
  VectorXd quirks;
  ArrayXd seconds;
  ArrayXd errors;
  MatrixXd drift_correlation;
};

Model::Model(const Grid& grid)
    : grid_(grid),
      kernel_{.amplitude = amplitude_prior(grid).median,
              .lengths = VectorXd::Constant(features_of(grid, {}).cols(), kLength.median)},
      noise_(kNoise.median),
      drift_(kDrift.median) {}

void Model::start_from(const std::vector<Observation>& observations) {
  similar_ = std::make_unique<Model>(grid_);
  similar_->fit(observations);
}

VectorXd Model::quirks(std::span<const Point> points) const {
  if (!similar_) {
    return VectorXd::Zero(std::ssize(points));
  }
  return kQuirksKept *
         (similar_->predict_mean(points).matrix() - Shape(grid_, points)(similar_->fit_->unknowns));
}

double Model::drift() const {
  return std::sqrt(std::max(drift_ * drift_ - kDrift.median * kDrift.median, 0.0));
}

double Model::noise_variance(double seconds) const {
  return (noise_ * noise_ + kLeastNoise * kLeastNoise) / seconds;
}

// Slow settings count for less: the model need only be right near the top.
MatrixXd Model::noise_covariance(const Data& data) const {
  const ArrayXd slack = 0.05 * (data.log_rates.maxCoeff() - data.log_rates.array());
  MatrixXd covariance = drift_ * drift_ * data.drift_correlation;
  covariance.diagonal().array() +=
      noise_variance(1) / data.seconds + data.errors.square() + slack.square() + outlier_variances_;
  return covariance;
}

void Model::fit_unknowns(const Data& data, bool afresh) {
  const Eigen::LLT<MatrixXd> rest(kernel_(data.features, data.features) + noise_covariance(data));
  if (!afresh) {
    fit_ = fit_shape(data.shape, resembles_ ? data.log_rates - data.quirks : data.log_rates, rest,
                     fit_->prior, fit_->unknowns);
    return;
  }
  const Shape::Prior prior = data.shape.prior(data.log_rates);
  auto starts = data.shape.starts(prior, data.log_rates);
  if (fit_) {
    starts.push_back(fit_->unknowns);
  }
  std::vector<ShapeFit> fits;
  fits.reserve(starts.size());
  for (const auto& start : starts) {
    fits.push_back(fit_shape(data.shape, data.log_rates, rest, prior, start));
  }
  fit_ = std::ranges::min(fits, {}, &ShapeFit::cost);
  if (similar_) {
    const Shape::Prior inherited =
        Shape::prior_for_sibling(similar_->fit_->unknowns, similar_->fit_->covariance);
    const ShapeFit fit =
        fit_shape(data.shape, data.log_rates - data.quirks, rest, inherited, inherited.mean);
    resembles_ = fit.cost - kInheritedBonus < fit_->cost;
    fit_ = resembles_ ? fit : *fit_;
  }
}

std::pair<VectorXd, MatrixXd> Model::linearized(const Shape& shape, const VectorXd& quirks) const {
  MatrixXd jacobian;
  const VectorXd at_fit = shape(fit_->unknowns, jacobian) + (resembles_ ? 1 : 0) * quirks;
  return {at_fit - jacobian * (fit_->unknowns - fit_->prior.mean), jacobian * fit_->prior.spread};
}

void Model::condition(const Data& data) {
  const auto [mean, basis] = linearized(data.shape, data.quirks);
  process_.emplace(kernel_, Inputs{.features = data.features, .basis = basis},
                   data.log_rates - mean, noise_covariance(data));
}

// One step of resilient propagation up the hyperparameters' posterior: each moves by its
// gradient's sign, in strides that grow while the sign holds.
void Model::climb(const Data& data, ArrayXd& strides, ArrayXd& last_signs) {
  const LikelihoodGradient gradient = process_->gradient();
  ArrayXd slopes(strides.size());
  slopes[0] = gradient.log_amplitude + amplitude_prior(grid_).slope(kernel_.amplitude);
  slopes[1] = 2 * noise_ * noise_ * (gradient.noise.diagonal().array() / data.seconds).sum() +
              kNoise.slope(noise_);
  slopes[2] = 2 * drift_ * drift_ * gradient.noise.cwiseProduct(data.drift_correlation).sum() +
              kDrift.slope(drift_);
  slopes.tail(kernel_.lengths.size()) =
      gradient.log_lengths +
      kernel_.lengths.unaryExpr([](double length) { return kLength.slope(length); });
  strides *= (slopes * last_signs > 0).select(1.4, ArrayXd::Constant(strides.size(), 0.5));
  last_signs = slopes.sign();
  const ArrayXd factors = (strides * last_signs).exp();
  kernel_.amplitude *= factors[0];
  noise_ *= factors[1];
  drift_ *= factors[2];
  kernel_.lengths.array() *= factors.tail(kernel_.lengths.size());
}

// Interference only slows a probe. One far below what the others predict gets the noise that
// would make it unsurprising, weighted by the chance that it is an outlier.
void Model::discount_outliers() {
  const auto [residuals, with_outliers] = process_->leave_one_out();
  const ArrayXd variances = (with_outliers - outlier_variances_).max(1e-9);
  const ArrayXd ordinary =
      (-0.5 * residuals.square() / variances).exp() / (2 * std::numbers::pi * variances).sqrt();
  outlier_variances_ =
      2 * (residuals.min(0).max(-kDeepestOutlier) * kOutlierDensity / (kOutlierDensity + ordinary))
              .square();
}

void Model::fit(const std::vector<Observation>& observations) {
  const auto count = std::ssize(observations);
  std::vector<Point> points(count);
  std::ranges::transform(observations, points.begin(), &Observation::point);
  const auto gather = [&](double Observation::* field) {
    ArrayXd column(count);
    std::ranges::transform(observations, column.begin(), field);
    return column;
  };
  const auto correlation = [](Index one, Index other) {
    return std::exp(-static_cast<double>(std::abs(one - other)) / kDriftProbes);
  };
  const Data data{.shape = Shape(grid_, points),
                  .features = features_of(grid_, points),
                  .log_rates = gather(&Observation::log_rate),
                  .quirks = quirks(points),
                  .seconds = gather(&Observation::seconds),
                  .errors = gather(&Observation::error),
                  .drift_correlation = MatrixXd::NullaryExpr(count, count, correlation)};
  const int rounds = count - outlier_variances_.size() > 3 ? 4 : 1;
  outlier_variances_.conservativeResizeLike(ArrayXd::Zero(count));
  for (int round = 0; round < rounds; ++round) {
    fit_unknowns(data, true);
    condition(data);
    ArrayXd strides = ArrayXd::Constant(3 + kernel_.lengths.size(), 0.3);
    ArrayXd signs = ArrayXd::Zero(strides.size());
    for (int step = 0; step < 4; ++step) {
      if (step % 2 == 0) {
        discount_outliers();
        condition(data);
      }
      climb(data, strides, signs);
      condition(data);
    }
  }
  fit_unknowns(data, false);
  condition(data);
}

Posterior Model::predict(std::span<const Point> points) const {
  const auto [mean, basis] = linearized(Shape(grid_, points), quirks(points));
  Posterior posterior = process_->predict({.features = features_of(grid_, points), .basis = basis});
  posterior.mean += mean.array();
  return posterior;
}

ArrayXd Model::predict_mean(std::span<const Point> points) const {
  const auto [mean, basis] = linearized(Shape(grid_, points), quirks(points));
  return mean.array() +
         process_->predict_mean({.features = features_of(grid_, points), .basis = basis});
}

}  // namespace feedrate
