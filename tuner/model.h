#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tuner/gaussian_process.h"
#include "tuner/grid.h"
#include "tuner/shape_fit.h"

namespace feedrate {

struct Observation {
  Point point = 0;
  double log_rate = 0;
  double seconds = 1;
  /// What the probe said of its own standard error.
  double error = 0;
};

/// Log throughput over a grid: a pipeline's shape, plus a Gaussian process for what it misses.
class Model {
 public:
  /// `grid` must outlive this.
  explicit Model(const Grid& grid);

  /// Expects a pipeline like the one that gave `observations`, for as long as that explains the
  /// new ones about as well as expecting nothing does.
  void start_from(const std::vector<Observation>& observations);
  bool resembles_its_start() const { return resembles_; }

  /// `observations` are in the order of time, and only ever grow. Each call carries on from the
  /// last fit, and so is cheap.
  void fit(const std::vector<Observation>& observations);

  Posterior predict(std::span<const Point> points) const;
  Eigen::ArrayXd predict_mean(std::span<const Point> points) const;

  /// Of a probe of this length.
  double noise_variance(double seconds) const;
  /// The deviation of the machine's own speed over time, beyond what any machine shows.
  double drift() const;

 private:
  struct Data;

  Eigen::MatrixXd noise_covariance(const Data& data) const;
  void fit_unknowns(const Data& data, bool afresh);
  void condition(const Data& data);
  void climb(const Data& data, Eigen::ArrayXd& strides, Eigen::ArrayXd& last_signs);
  void discount_outliers();
  /// What the similar pipeline's shape missed.
  Eigen::VectorXd quirks(std::span<const Point> points) const;
  /// The prior mean at the shape's points, and the shape's uncertainty as a basis.
  std::pair<Eigen::VectorXd, Eigen::MatrixXd> linearized(const Shape& shape,
                                                         const Eigen::VectorXd& quirks) const;

  const Grid& grid_;
  Matern kernel_;
  // Deviations: of a probe of one second, and of the machine's own speed over time.
  double noise_;
  double drift_;
  Eigen::ArrayXd outlier_variances_;
  std::optional<ShapeFit> fit_;
  std::unique_ptr<Model> similar_;
  bool resembles_ = false;
  std::optional<GaussianProcess> process_;
};

}  // namespace feedrate
