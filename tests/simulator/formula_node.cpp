#include "tests/simulator/formula_node.h"

#include <algorithm>
#include <cmath>

namespace feedrate::testing {

FormulaNode::FormulaNode(std::uint64_t seed, std::uint64_t sibling, std::uint64_t noise_seed)
    : Node(noise_seed) {
  Traits traits(seed, sibling);
  const auto sometimes = [&](double low, double high) {
    const double size = traits.size(low, high);
    return traits.chance(0.4) ? size : 0;
  };
  cores_ = std::round(traits.size(6, 96));
  worker_rate_ = traits.size(80, 900);
  coherence_ = sometimes(0.1, 0.6) / cores_;
  useful_workers_ = cores_ * (1 + sometimes(0.3, 3));
  crowding_ = traits.size(0.04, 0.5);
  socket_loss_ = sometimes(0.03, 0.12);
  step_rate_ = worker_rate_ * cores_ * traits.size(0.2, 2.5);
  half_batch_ = traits.size(3, 60);
  batch_cost_ = sometimes(0.5, 6);
  sweet_batch_ = traits.size(32, 256);
  sweet_curvature_ = sometimes(0.015, 0.08);
  stall_ = traits.size(0.05, 0.6);
  depth_cost_ = sometimes(0.002, 0.008);
  pinning_ = traits.between(-0.1, 0.2);
  worker_memory_ = traits.size(0.002, 0.02);
  memory_by_worker_ = traits.chance(0.4);
  sample_memory_ = 1 / (traits.size(1000, 12000) * (memory_by_worker_ ? cores_ / 2 : 1));
}

bool FormulaNode::has_memory_for(const Setting& setting) const {
  const int batches = setting.prefetch * (memory_by_worker_ ? std::max(setting.workers, 1) : 1) + 2;
  return setting.workers * worker_memory_ +
             batches * setting.batch_size * sample_memory_ * (setting.pinned ? 1.2 : 1) <=
         1;
}

double FormulaNode::compute_rate(const Setting& setting) const {
  const double workers = std::max(setting.workers, 1);
  const double batch = setting.batch_size;
  const double busy = std::min(workers, useful_workers_);
  const double load = worker_rate_ * busy / (1 + coherence_ * busy) / (1 + batch_cost_ / batch) *
                      (workers > cores_ / 2 ? 1 - socket_loss_ : 1);
  const double step =
      step_rate_ * batch / (batch + half_batch_) * (setting.pinned ? 1 + pinning_ : 1);
  if (setting.workers == 0) {
    return 1 / (1 / load + 1 / step);
  }
  const double balance = std::min(load, step) / std::max(load, step);
  const double stalled = stall_ * (0.4 + 0.6 * balance) * std::exp(-(setting.prefetch - 1) / 2.0);
  return std::min(load, step) / (1 + stalled) /
         (1 + crowding_ * std::max(workers / useful_workers_ - 1, 0.0)) *
         (1 - depth_cost_ * setting.prefetch) *
         std::exp(-sweet_curvature_ * std::pow(std::log(batch / sweet_batch_), 2)) *
         (setting.pinned ? 1 + pinning_ / 3 : 1);
}

}  // namespace feedrate::testing
