#pragma once

#include <functional>
#include <map>
#include <optional>

#include "loader/device/batch.h"
#include "probes/training/trainer.h"
#include "probes/workload/job.h"

namespace feedrate {

class Loader;

/// What a step takes when nothing else runs.
struct StepCost {
  double seconds = 0;
  /// Of the host, beyond what was held before.
  double memory_bytes = 0;
};

/// A front end's own training step.
struct OwnStep {
  /// Returns when the device has finished. It also gets the loader that gave the batch, or null for
  /// a made-up one.
  std::function<void(const Batch&, const Loader*)> run;
  /// Asked before each run. False if another rank has stopped, which ends the probe.
  std::function<bool()> may_run = [] { return true; };
};

/// What consumes a probe's batches: a model, a sleep or nothing.
class Step {
 public:
  Step(const Job& job, Size image_size, std::int64_t classes, OwnStep own = {});

  /// Must be asked before each run().
  bool may_run() const { return own_.may_run(); }
  void run(const Batch& batch, const Loader* loader = nullptr);

  /// Runs a model at this batch size, once for all calls. A step that would outlast
  /// `allowed_seconds` is scaled up from a smaller batch. Throws std::bad_alloc before a step that
  /// would not fit in the host's memory.
  StepCost cost(std::int64_t batch_size, double allowed_seconds);

  /// Whether a step's time follows the samples in it.
  bool is_model() const { return trainer_ || own_.run; }
  /// Whether it competes with the workers for cores.
  bool uses_cpu() const { return is_model() && device_.is_cpu(); }

  Batch made_up_batch(std::int64_t batch_size) const;

 private:
  StepCost time_once(std::int64_t batch_size);

  c10::Device device_;
  Size image_size_;
  Output output_;
  double sleep_seconds_;
  std::optional<Trainer> trainer_;
  OwnStep own_;
  std::map<std::int64_t, StepCost> costs_;
};

}  // namespace feedrate
