#include "tuner/gaussian_process.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace feedrate {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXd;

// Predictions are made this many points at a time, which keeps them in the cache.
constexpr Index kChunk = 256;

// The r of the covariance, between the rows of `one` and of `other`.
ArrayXXd reach(const MatrixXd& one, const MatrixXd& other, const Eigen::VectorXd& lengths) {
  ArrayXXd squares = ArrayXXd::Zero(one.rows(), other.rows());
  for (Index column = 0; column < other.rows(); ++column) {
    for (Index feature = 0; feature < lengths.size(); ++feature) {
      const double scale = 5 / (lengths[feature] * lengths[feature]);
      squares.col(column) += scale * (one.col(feature).array() - other(column, feature)).square();
    }
  }
  return squares.sqrt();
}

Inputs rows_of(const Inputs& inputs, Index first, Index count) {
  return {.features = inputs.features.middleRows(first, count),
          .basis = inputs.basis.middleRows(first, count)};
}

}  // namespace

MatrixXd Matern::operator()(const MatrixXd& one, const MatrixXd& other) const {
  const ArrayXXd r = reach(one, other, lengths);
  return amplitude * amplitude * (1 + r + r.square() * (1.0 / 3)) * (-r).exp();
}

MatrixXd GaussianProcess::covariance(const Inputs& one, const Inputs& other) const {
  MatrixXd sum = kernel_(one.features, other.features);
  sum.noalias() += one.basis * other.basis.transpose();
  return sum;
}

GaussianProcess::GaussianProcess(Matern kernel, Inputs inputs, const Eigen::VectorXd& values,
                                 const MatrixXd& noise)
    : kernel_(std::move(kernel)), inputs_(std::move(inputs)) {
  factor_.compute(covariance(inputs_, inputs_) + noise);
  weights_ = factor_.solve(values);
  log_likelihood_ = -0.5 * values.dot(weights_) -
                    factor_.matrixLLT().diagonal().array().log().sum() -
                    0.5 * static_cast<double>(values.size()) * std::log(2 * std::numbers::pi);
}

MatrixXd GaussianProcess::inverse() const {
  return factor_.solve(MatrixXd::Identity(weights_.size(), weights_.size()));
}

// For any parameter t of the covariance K, the derivative is the sum of W ∘ dK/dt, where
// W = (K⁻¹y yᵀK⁻¹ - K⁻¹) / 2.
LikelihoodGradient GaussianProcess::gradient() const {
  const MatrixXd w = 0.5 * (weights_ * weights_.transpose() - inverse());
  const ArrayXXd r = reach(inputs_.features, inputs_.features, kernel_.lengths);
  const ArrayXXd decay = w.array() * kernel_.amplitude * kernel_.amplitude * (-r).exp();
  const ArrayXXd slope = decay * (1 + r) * (5.0 / 3);
  LikelihoodGradient gradient{.log_amplitude = 2 * (decay * (1 + r + r.square() / 3)).sum(),
                              .log_lengths = Eigen::VectorXd::Zero(kernel_.lengths.size()),
                              .noise = w};
  for (Index feature = 0; feature < kernel_.lengths.size(); ++feature) {
    const ArrayXd scaled = inputs_.features.col(feature) / kernel_.lengths[feature];
    for (Index column = 0; column < scaled.size(); ++column) {
      gradient.log_lengths[feature] +=
          (slope.col(column) * (scaled - scaled[column]).square()).sum();
    }
  }
  return gradient;
}

Surprise GaussianProcess::leave_one_out() const {
  const ArrayXd variance = inverse().diagonal().array().inverse();
  return {.residual = weights_.array() * variance, .variance = variance};
}

ArrayXd GaussianProcess::predict_mean(const Inputs& at) const {
  return covariance(at, inputs_) * weights_;
}

Posterior GaussianProcess::predict(const Inputs& at) const {
  const Index count = at.features.rows();
  const Inputs first = rows_of(at, 0, 1);
  const Eigen::VectorXd first_weights = factor_.solve(covariance(inputs_, first));
  Posterior posterior{
      .mean = ArrayXd(count),
      .variance = kernel_.amplitude * kernel_.amplitude + at.basis.rowwise().squaredNorm().array(),
      .covariance = covariance(at, first)};
  for (Index begin = 0; begin < count; begin += kChunk) {
    const Index rows = std::min(kChunk, count - begin);
    MatrixXd cross = covariance(rows_of(at, begin, rows), inputs_);
    posterior.mean.segment(begin, rows) = cross * weights_;
    posterior.covariance.segment(begin, rows) -= (cross * first_weights).array();
    factor_.matrixU().solveInPlace<Eigen::OnTheRight>(cross);
    posterior.variance.segment(begin, rows) -= cross.rowwise().squaredNorm().array();
  }
  posterior.variance = posterior.variance.max(0);
  return posterior;
}

}  // namespace feedrate
