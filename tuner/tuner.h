#pragma once

#include <cstdint>

#include "probes/records/target.h"
#include "tuner/ledger.h"
#include "tuner/study.h"

namespace feedrate {

/// Gives a study that has not begun the search's trials of an earlier one, and the time that they
/// took, up to 60% of the budget.
void resume(Study& study, const Study& unfinished);

/// Searches the study's space within its budget, then measures the winner and the baseline afresh.
/// The study ends finished, with a result, or failed if nothing ran. What the target or a hook
/// throws passes through, and the study keeps the trials so far. `similar` seeds the search.
void tune(Target& target, Study& study, const Hooks& hooks, std::uint64_t seed,
          const Study* similar = nullptr);

}  // namespace feedrate
