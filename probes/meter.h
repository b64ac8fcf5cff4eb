#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "probes/records/target.h"

namespace feedrate {

/// The counts at the end of a step, from the start of the probe.
struct Mark {
  double seconds = 0;
  std::uint64_t consumed = 0;
  /// Samples that workers have finished, where the loader can tell.
  std::optional<std::uint64_t> produced;
};

/// Decides when a probe has warmed up and when it has seen enough, and gives its rate. It reads
/// no clock.
class Meter {
 public:
  enum class Phase : std::uint8_t { kWarmingUp, kMeasuring, kDone };

  /// Batches come in cycles of `round_batches`, as they do from a short epoch with a partial
  /// batch. The window covers whole cycles where the time limit allows.
  explicit Meter(Request request, std::size_t round_batches = 1);

  /// Call after each step. The window opens at the mark that first gives kMeasuring.
  Phase add(const Mark& mark);

  /// Batches in the window so far.
  std::size_t batches() const { return batches_; }

  /// Needs a batch in the window.
  Measurement result() const;

 private:
  bool warmed_up(const Mark& mark) const;
  bool enough() const;

  Request request_;
  std::size_t round_batches_;
  Phase phase_ = Phase::kWarmingUp;
  std::size_t warm_up_batches_ = 0;
  std::size_t batches_ = 0;
  Mark last_;
  /// The window's start, then the end of every `stride_`th batch.
  std::vector<Mark> marks_;
  std::size_t stride_ = 1;
};

}  // namespace feedrate
