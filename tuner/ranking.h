#pragma once

#include <memory>
#include <vector>

#include "tuner/comparison.h"

namespace feedrate {

/// An entrant with its tuned settings, and how to run it. Without a target it has failed.
struct Runner {
  Entrant entrant;
  std::unique_ptr<Target> target;
  std::vector<Measurement> measurements;
};

/// Probes each runner, and `reference`, once a round, so that the machine's drift falls on all
/// alike. Gives the reference's figure. A runner is out after its second failure.
Figure take_turns(std::vector<Runner>& runners, Target& reference, int rounds);

/// The entrants with their figures, in a Comparison's order.
std::vector<Entrant> ranked(const std::vector<Runner>& runners);

}  // namespace feedrate
