#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace feedrate {

/// The Matérn 5/2 covariance: amplitude² (1 + r + r²/3) exp(-r), where r is √5 times the distance
/// with each feature divided by its length.
struct Matern {
  double amplitude = 1;
  Eigen::VectorXd lengths;

  /// Between the rows of `one` and the rows of `other`.
  Eigen::MatrixXd operator()(const Eigen::MatrixXd& one, const Eigen::MatrixXd& other) const;
};

/// A row a point. The function is a Matérn process over `features`, plus the columns of `basis`
/// with weights that are standard normal beforehand.
struct Inputs {
  Eigen::MatrixXd features;
  Eigen::MatrixXd basis;
};

struct Posterior {
  Eigen::ArrayXd mean;
  Eigen::ArrayXd variance;
  /// With the function at the first of the points.
  Eigen::ArrayXd covariance;
};

/// How far each observation lies above what all the others predict of it.
struct Surprise {
  Eigen::ArrayXd residual;
  /// With its own noise.
  Eigen::ArrayXd variance;
};

/// Of the log marginal likelihood.
struct LikelihoodGradient {
  double log_amplitude = 0;
  Eigen::VectorXd log_lengths;
  /// By each entry of the noise's covariance.
  Eigen::MatrixXd noise;
};

/// Gaussian process regression with a zero mean, and any covariance for the noise.
class GaussianProcess {
 public:
  GaussianProcess(Matern kernel, Inputs inputs, const Eigen::VectorXd& values,
                  const Eigen::MatrixXd& noise);

  double log_likelihood() const { return log_likelihood_; }
  LikelihoodGradient gradient() const;

  Surprise leave_one_out() const;

  /// Of the function, without noise.
  Posterior predict(const Inputs& at) const;
  Eigen::ArrayXd predict_mean(const Inputs& at) const;

 private:
  Eigen::MatrixXd inverse() const;
  Eigen::MatrixXd covariance(const Inputs& one, const Inputs& other) const;

  Matern kernel_;
  Inputs inputs_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
  Eigen::VectorXd weights_;
  double log_likelihood_;
};

}  // namespace feedrate
