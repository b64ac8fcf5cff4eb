#pragma once

#include <functional>
#include <span>

#include "probes/ranks/ranks.h"

namespace feedrate {

/// Rank 0's view of a target that every rank has. A probe runs on all at once, and scores the
/// slowest. The other ranks are in follow() meanwhile.
class RanksTarget final : public Target {
 public:
  /// Has every rank `start` its own target.
  RanksTarget(Ranks& ranks, const std::function<Target&()>& start);

  Outcome probe(const Request& request) override;

  // Rank 0 answers these, and another rank's misfit is a failed probe.
  std::optional<std::string> misfit(const Config& config) const override {
    return own_.misfit(config);
  }
  bool worth_trying(const Config& config) const override { return own_.worth_trying(config); }
  bool can_replay() const override { return own_.can_replay(); }
  std::optional<DecodedOffer> decoded_offer(const Config& config) const override {
    return own_.decoded_offer(config);
  }

 private:
  Ranks& ranks_;
  Target& own_;
};

/// Runs rank 0's probes until it dismisses this rank, and gives its last word.
Json follow(Ranks& ranks, const std::function<Target&()>& start);
void dismiss(Ranks& ranks, const Json& last_word);

/// One rank's part in a probe.
struct RankOutcome {
  std::string host;
  Outcome outcome;
  /// Another rank ended the probe, so it is shown but not scored. In lockstep all have one rate.
  bool cut_short = false;
};

/// The gravest failure, or else the slowest rank's measurement with every rank's rate.
Outcome slowest_of(std::span<const RankOutcome> ranks);

}  // namespace feedrate
