#pragma once

#include <optional>
#include <vector>

#include "tuner/ledger.h"

namespace feedrate {

/// Fresh probes of one setting. It has failed once it runs out of memory, or has two more other
/// failures than measurements: a single crash may be bad luck.
struct Contender {
  Config config;
  std::vector<Measurement> measurements;
  std::size_t mishaps = 0;
  std::optional<Failure> failure;

  void probe(Ledger& ledger, Trial::Phase phase = Trial::Phase::kConfirmation);
  /// `drift` is the deviation of the machine's own speed over time. Probes that are close in time
  /// share it, so their spread does not show it.
  Figure figure(double drift) const;
};

/// The best of many noisy probes is too high, so the winner is measured afresh. It takes turns
/// with the baseline, if that differs, so that drift falls on both alike.
void confirm(Ledger& ledger, Contender& winner, Contender& baseline, double seconds);

/// Of one set of repeats over another. Neither may be empty.
Gain gain_of(std::span<const Measurement> one, std::span<const Measurement> other);

/// Absent if either has failed.
std::optional<Gain> gain_of(const Contender& one, const Contender& other);

}  // namespace feedrate
