#include "tuner/ranking.h"

#include <algorithm>

#include "tuner/confirmation.h"
#include "tuner/diagnosis.h"

namespace feedrate {
namespace {

Request turn_of(const Config& config) { return {.params = config, .limit_seconds = 15}; }

void take_turn(Runner& runner) {
  for (int tries = 2; runner.target; --tries) {
    const Outcome outcome = runner.target->probe(turn_of(runner.entrant.figure.config));
    if (const auto* measurement = std::get_if<Measurement>(&outcome)) {
      runner.measurements.push_back(*measurement);
      return;
    }
    if (tries == 1) {
      runner.entrant.figure.failure = std::get<Failure>(outcome).message;
      runner.target.reset();
    }
  }
}

Contender contender_of(const Runner& runner) {
  return {.config = runner.entrant.figure.config, .measurements = runner.measurements};
}

}  // namespace

Figure take_turns(std::vector<Runner>& runners, Target& reference, int rounds) {
  Contender alone;
  for (int round = 0; round < rounds; ++round) {
    alone.measurements.push_back(std::get<Measurement>(reference.probe(turn_of({}))));
    std::ranges::for_each(runners, take_turn);
  }
  return alone.figure(0);
}

std::vector<Entrant> ranked(const std::vector<Runner>& runners) {
  const auto own = std::ranges::find_if(runners, [](const Runner& runner) {
    return runner.target && runner.entrant.name == kOwnLibrary;
  });
  std::vector<Entrant> entrants;
  for (const Runner& runner : runners) {
    Entrant& entrant = entrants.emplace_back(runner.entrant);
    if (!runner.target) {
      continue;
    }
    entrant.figure = contender_of(runner).figure(0);
    if (own != runners.end() && &*own != &runner) {
      entrant.ratio = gain_of(runner.measurements, own->measurements);
    }
    const Measurement typical = typical_of(runner.measurements);
    if (const auto cores = typical.usage.cpu_cores) {
      entrant.cpu_seconds = *cores / entrant.figure.samples_per_second.value();
    }
    entrant.memory_bytes = typical.usage.memory_bytes;
    entrant.first_batch_seconds = typical.startup_seconds;
  }
  std::ranges::stable_sort(entrants, std::greater(), [](const Entrant& entrant) {
    return entrant.figure.samples_per_second;
  });
  return entrants;
}

}  // namespace feedrate
