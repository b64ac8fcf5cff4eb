// With w workers, batches of b and prefetch p, the seconds for a sample are
//
//   workers  exp(kWork) / min(w, exp(kSaturation), exp(kInFlight) p b^kInFlightPower)
//   step     exp(kStep + kPinnedStep pinned) (1 + exp(kOverhead) / b)
//
// The two add up without workers. With them the slower one counts, the more sharply the deeper
// the prefetch. Small terms for crowding, prefetch, batch size and pinning follow.
#include "tuner/shape.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>

namespace feedrate {
namespace {

using Eigen::ArrayXd;

enum Unknown : std::uint8_t {
  kWork,
  kSaturation,
  kInFlight,
  kInFlightPower,
  kStep,
  kOverhead,
  kPinnedStep,
  kSharpness,
  kCrowding,
  kWorkerCost,
  kShallowCost,
  kDepthSlope,
  kBatchSlope,
  kPinned,
  kSerial,
};

struct Usual {
  double mean;
  double deviation;
};

// In the order of Unknown. The first, second and fifth are relative to what Shape::prior adds.
constexpr std::array<Usual, Shape::kUnknowns> kUsual{{
    {-0.2, 1},       // kWork
    {-1, 1},         // kSaturation: about a third of the most workers searched
    {4, 1.5},        // kInFlight: between one worker a batch and one a sample
    {0.6, 0.5},      // kInFlightPower
    {-0.4, 1},       // kStep
    {-1.8, 1.2},     // kOverhead: about ten samples' time a batch
    {-0.04, 0.08},   // kPinnedStep
    {1.5, 1},        // kSharpness
    {0.08, 0.12},    // kCrowding: lost for each factor e of workers past saturation
    {0.02, 0.05},    // kWorkerCost: lost at the most workers
    {0.08, 0.12},    // kShallowCost: lost at a prefetch of one
    {0, 0.015},      // kDepthSlope
    {0.005, 0.025},  // kBatchSlope
    {0, 0.04},       // kPinned
    {0, 0.2},        // kSerial: gained without workers
}};

Shape::Unknowns usual_deviations() {
  Shape::Unknowns deviations;
  std::ranges::transform(kUsual, deviations.begin(), &Usual::deviation);
  return deviations;
}

/// Batch sizes are in units of this.
constexpr double kUsualBatch = 64;

/// log(exp(s x) + exp(s y)) / s: the greater of the two, rounded off by the sharpness s.
struct SoftMax {
  SoftMax(const ArrayXd& x, const ArrayXd& y, const auto& sharpness) {
    const ArrayXd lesser = (-sharpness * (x - y).abs()).exp();
    value = x.max(y) + (1 + lesser).log() / sharpness;
    share = (x > y).select(1, lesser) / (1 + lesser);
  }

  ArrayXd value;
  /// The derivative by x. That by y is the rest of one.
  ArrayXd share;
};

}  // namespace

Shape::Shape(const Grid& grid, std::span<const Point> points)
    : log_workers_(points.size()),
      overlaps_(points.size()),
      log_batch_(points.size()),
      log_prefetch_(points.size()),
      pinned_(points.size()) {
  const Knobs most = grid.knobs(grid.size() - 1);
  has_workers_ = is_searched(grid.space(), kWorkers);
  has_prefetch_ = is_searched(grid.space(), kPrefetch);
  log_most_workers_ = std::log(std::max(most.workers.value_or(1), 1.0));
  for (Eigen::Index i = 0; i < std::ssize(points); ++i) {
    const auto [workers, batch_size, prefetch, pin_memory] = grid.knobs(points[i]);
    log_workers_[i] = std::max(workers.value_or(1), 1.0);
    overlaps_[i] = workers == 0 ? 0 : 1;
    log_batch_[i] = batch_size.value_or(kUsualBatch) / kUsualBatch;
    log_prefetch_[i] = std::max(prefetch.value_or(4), 1.0);
    pinned_[i] = pin_memory.value_or(0.5) - 0.5;
  }
  log_workers_ = log_workers_.log();
  log_batch_ = log_batch_.log();
  log_prefetch_ = log_prefetch_.log();
}

Eigen::VectorXd Shape::operator()(const Unknowns& unknowns) const {
  return evaluate(unknowns, nullptr);
}

Eigen::VectorXd Shape::operator()(const Unknowns& unknowns, Eigen::MatrixXd& jacobian) const {
  return evaluate(unknowns, &jacobian);
}

Eigen::VectorXd Shape::evaluate(const Unknowns& u, Eigen::MatrixXd* jacobian) const {
  const ArrayXd zero = ArrayXd::Zero(log_workers_.size());
  const SoftMax excess(log_workers_ - u[kSaturation], zero, 6.0);
  const ArrayXd in_flight = u[kInFlight] + log_prefetch_ + u[kInFlightPower] * log_batch_;
  const SoftMax idleness(excess.value - log_workers_, -in_flight, 2.0);
  const ArrayXd load = u[kWork] + idleness.value;
  const SoftMax overhead(u[kOverhead] - log_batch_, zero, 1.0);
  const ArrayXd step = u[kStep] + u[kPinnedStep] * pinned_ + overhead.value;
  const ArrayXd overlap = overlaps_ * (u[kSharpness] + 0.5 * log_prefetch_).exp();
  const SoftMax time(load, step, 1 + overlap);

  const ArrayXd worker_share = (log_workers_ - log_most_workers_).exp();
  const ArrayXd shallowness = overlaps_ * (-log_prefetch_).exp();
  if (jacobian != nullptr) {
    const auto column = [&](Unknown unknown) { return jacobian->col(unknown).array(); };
    jacobian->resize(zero.size(), kUnknowns);
    column(kWork) = -time.share;
    column(kSaturation) = excess.share * (time.share * idleness.share + u[kCrowding]);
    column(kInFlight) = time.share * (1 - idleness.share);
    column(kInFlightPower) = column(kInFlight) * log_batch_;
    column(kStep) = time.share - 1;
    column(kOverhead) = column(kStep) * overhead.share;
    column(kPinnedStep) = column(kStep) * pinned_;
    column(kSharpness) =
        (time.value - time.share * load - (1 - time.share) * step) * overlap / (1 + overlap);
    column(kCrowding) = -excess.value;
    column(kWorkerCost) = -worker_share;
    column(kShallowCost) = -shallowness;
    column(kDepthSlope) = log_prefetch_;
    column(kBatchSlope) = log_batch_;
    column(kPinned) = pinned_;
    column(kSerial) = 1 - overlaps_;
  }
  return -time.value - u[kCrowding] * excess.value - u[kWorkerCost] * worker_share -
         u[kShallowCost] * shallowness + u[kDepthSlope] * log_prefetch_ +
         u[kBatchSlope] * log_batch_ + u[kPinned] * pinned_ + u[kSerial] * (1 - overlaps_);
}

Shape::Prior Shape::prior(const Eigen::VectorXd& log_rates) const {
  Unknowns mean;
  std::ranges::transform(kUsual, mean.begin(), &Usual::mean);
  // A worker is no slower than the best rate for one so far, nor the step than the best rate.
  mean[kWork] -= (log_rates.array() - log_workers_).maxCoeff();
  mean[kStep] -= log_rates.maxCoeff();
  mean[kSaturation] += log_most_workers_;
  // What is not searched is taken to be no limit, which leaves the rest of the shape.
  mean[kWork] -= has_workers_ ? 0 : 1.3;
  mean[kInFlight] += has_prefetch_ ? 0 : 16;
  return {.mean = mean, .spread = usual_deviations().asDiagonal()};
}

// Each unknown may be off by a little, and the whole machine faster or slower by a lot.
Shape::Prior Shape::prior_for_sibling(const Unknowns& fitted, Eigen::MatrixXd covariance) {
  const Unknowns speed = 0.5 * (Unknowns::Unit(kWork) + Unknowns::Unit(kStep));
  covariance.diagonal() += (0.2 * usual_deviations()).cwiseAbs2();
  covariance += speed * speed.transpose();
  return {.mean = fitted, .spread = Eigen::LLT<Eigen::MatrixXd>(covariance).matrixL()};
}

std::vector<Shape::Unknowns> Shape::starts(const Prior& prior,
                                           const Eigen::VectorXd& log_rates) const {
  Unknowns saturated = prior.mean;
  saturated[kSaturation] = log_rates.maxCoeff() + prior.mean[kWork];
  saturated[kStep] = -log_rates.maxCoeff() - 1;
  Unknowns step_bound = prior.mean;
  step_bound[kSaturation] = log_most_workers_;
  step_bound[kStep] = -log_rates.maxCoeff() - 0.1;
  Unknowns shallow = saturated;
  shallow[kInFlight] -= 1.5 * kUsual[kInFlight].deviation;
  return {prior.mean, saturated, step_bound, shallow};
}

}  // namespace feedrate
