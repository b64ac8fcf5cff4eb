#pragma once

#include "tests/simulator/node.h"

namespace feedrate::testing {

/// A node in closed form, with quirks that the search's prior does not expect: a batch size that
/// is best by a margin, a drop past one socket's cores, and prefetch that costs.
class FormulaNode final : public Node {
 public:
  FormulaNode(std::uint64_t seed, std::uint64_t sibling, std::uint64_t noise_seed);

  std::string kind() const override { return "formula"; }

 private:
  bool has_memory_for(const Setting& setting) const override;
  double compute_rate(const Setting& setting) const override;

  double cores_;
  double worker_rate_;
  double coherence_;
  double useful_workers_;
  double crowding_;
  double socket_loss_;
  double step_rate_;
  double half_batch_;
  double batch_cost_;
  double sweet_batch_;
  double sweet_curvature_;
  double stall_;
  double depth_cost_;
  double pinning_;
  double worker_memory_;
  double sample_memory_;
  bool memory_by_worker_;
};

}  // namespace feedrate::testing
