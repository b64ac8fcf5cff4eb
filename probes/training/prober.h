#pragma once

#include <memory>
#include <optional>

#include "loader/index/sample_index.h"
#include "probes/machine/gpus.h"
#include "probes/machine/usage.h"
#include "probes/records/target.h"
#include "probes/training/cached_part.h"
#include "probes/training/step.h"
#include "probes/training/warm_ring.h"

namespace feedrate {

/// Times the built-in loader in this process. Each probe gets a new loader, and reads on from
/// where the last one stopped.
class Prober final : public Target {
 public:
  /// `seed` picks where in the data the first probe starts.
  Prober(Job job, std::shared_ptr<const SampleIndex> index, std::uint64_t seed,
         OwnStep own_step = {});

  Outcome probe(const Request& request) override;

 private:
  /// Returns the request as it applies to the part.
  Request choose_part(Request request);
  Measurement measure(const Request& request);
  Measurement run_loader(const Request& request, bool with_step);

  Job job_;
  Caches caches_ = job_.loader.caches;
  OwnStep own_step_;
  std::shared_ptr<const SampleIndex> index_;
  /// What the present probe reads.
  CachedPart part_;
  std::optional<CachedPart> later_epochs_;
  double cores_;
  std::optional<Step> step_;
  WarmRing ring_;
  double fastest_bytes_per_second_ = 0;
  double last_rate_ = 0;
  UsageWatch watch_;
  Gpus gpus_;
  std::uint64_t epoch_;
  std::uint64_t samples_read_;  // in that epoch
};

}  // namespace feedrate
