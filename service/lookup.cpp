#include "service/lookup.h"

#include <algorithm>
#include <tuple>

#include "loader/text.h"
#include "probes/machine/system_files.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr int kMostCompared = 50;

bool same_names(const Space& one, const Space& other) {
  return std::ranges::is_permutation(one, other, {}, &Parameter::name, &Parameter::name);
}

// One that another host has left running may well be running there.
bool was_killed(const Study& study, const Machine& here) {
  const auto pid = number_of<int>(study.process.substr(0, study.process.find('@')));
  return study.status == Study::Status::kRunning && study.machine.host == here.host &&
         (!pid || process_name(*pid) != study.process);
}

StudyFilter same_question(const Study& asked) {
  return {.machine = asked.machine.fingerprint,
          .workload = asked.workload.fingerprint,
          .question = question_of(asked)};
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

std::vector<Study> first_studies(const Store& store, const StudyFilter& filter, std::size_t most) {
  std::vector<Study> studies;
  store.each_study(filter, [&](Study study) {
    studies.push_back(std::move(study));
    return studies.size() < most;
  });
  return studies;
}

std::optional<Study> stored_answer(const Store& store, const Study& asked) {
  StudyFilter filter = same_question(asked);
  filter.finished_only = true;
  return newest_study(store, filter, [&](const Study& study) {
    const bool cut_short = study.result->stopped == "budget" || study.result->stopped == "starved";
    return question_of(study) == filter.question &&
           (!cut_short || asked.budget_seconds < 2 * study.budget_seconds);
  });
}

std::optional<Study> unfinished_study(const Store& store, const Study& asked) {
  constexpr std::int64_t kWeekSeconds = std::int64_t{7} * 86400;
  auto study = newest_study(store, same_question(asked));
  const bool cut_off =
      study && (study->status == Study::Status::kInterrupted || was_killed(*study, asked.machine));
  return cut_off && asked.started - study->started < kWeekSeconds ? study : std::nullopt;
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
      {.target = asked.workload.target,
       .subject = asked.workload.subject,
       .finished_only = true,
       .brief = true},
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
