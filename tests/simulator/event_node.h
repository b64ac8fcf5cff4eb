#pragma once

#include <vector>

#include "tests/simulator/node.h"

namespace feedrate::testing {

/// A discrete-event simulation of workers that read and decode, a queue of batches, and a step.
class EventNode final : public Node {
 public:
  EventNode(std::uint64_t seed, std::uint64_t sibling, std::uint64_t noise_seed);

  std::string kind() const override { return kind_; }

 private:
  class Run;

  bool has_memory_for(const Setting& setting) const override;
  double compute_rate(const Setting& setting) const override;

  std::string kind_;
  double cores_;
  // Seconds for a sample.
  double decode_;
  double latency_;
  double storage_;  // of the one pipe that all reads share
  double step_;
  double copy_;
  double step_overhead_;  // a batch
  double pinning_cost_;   // of the CPU, as a share of decoding
  /// Lost for each doubling of runnable workers beyond the cores.
  double crowding_;
  /// As in PyTorch: a worker makes whole batches, and prefetch counts for each worker.
  bool whole_batches_;
  double worker_memory_;  // shares of all memory
  double sample_memory_;
  int largest_batch_;
  /// Heavy-tailed, with a mean of one.
  std::vector<double> costs_;
};

}  // namespace feedrate::testing
