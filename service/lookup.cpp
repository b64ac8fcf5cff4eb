#include "service/lookup.h"

#include <algorithm>
#include <tuple>

#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr int kMostCompared = 50;

bool same_names(const Space& one, const Space& other) {
  return std::ranges::is_permutation(one, other, {}, &Parameter::name, &Parameter::name);
}

}  // namespace

std::optional<Study> newest_study(const Store& store, const StudyFilter& filter,
                                  const std::function<bool(const Study&)>& accept) {
  std::optional<Study> found;
  store.each_study(filter, [&](Study study) {
    if (accept(study)) {
      found = std::move(study);
    }
    return !found;
  });
  if (found) {
    found->trials = store.trials(found->id.value());
  }
  return found;
}

std::optional<Study> stored_answer(const Store& store, const Study& asked) {
  return newest_study(store,
                      {.machine = asked.machine.fingerprint,
                       .workload = asked.workload.fingerprint,
                       .question = question_of(asked),
                       .finished_only = true},
                      [&](const Study& study) {
                        const bool cut_short =
                            study.result->stopped == "budget" || study.result->stopped == "starved";
                        return !cut_short || asked.budget_seconds < 2 * study.budget_seconds;
                      });
}

// The same workload counts for more than the same machine, which counts for more than its GPUs.
std::optional<Study> similar_study(const Store& store, const Study& asked) {
  const auto likeness = [&](const Study& study) {
    return std::tuple(study.workload.fingerprint == asked.workload.fingerprint,
                      study.machine.fingerprint == asked.machine.fingerprint,
                      study.machine.gpus == asked.machine.gpus);
  };
  std::optional<Study> best;
  int compared = 0;
  store.each_study(
      {.target = asked.workload.target, .subject = asked.workload.subject, .finished_only = true},
      [&](Study study) {
        if (same_names(study.space, asked.space) && (!best || likeness(study) > likeness(*best))) {
          best = std::move(study);
        }
        return ++compared < kMostCompared;
      });
  if (best) {
    best->trials = store.trials(best->id.value());
  }
  return best;
}

}  // namespace feedrate
