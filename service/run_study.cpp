#include "service/run_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "loader/system/clock.h"
#include "probes/machine/system_files.h"
#include "probes/ranks/ranks_target.h"
#include "probes/targets/interrupt.h"
#include "reports/units.h"
#include "service/lookup.h"
#include "service/paths.h"
#include "service/tolerant_store.h"
#include "tuner/study_json.h"
#include "tuner/tuner.h"

namespace feedrate {
namespace {

constexpr double kSavingSeconds = 0.5;

Study reused(Study answer, const TuneOptions& options, const Listener& listener) {
  listener.say(fmt::format("this is the stored answer of study {}, from {}; --force tunes again",
                           answer.id.value(), date_text(answer.started)));
  answer.job_epochs = options.job_epochs ? options.job_epochs : answer.job_epochs;
  return answer;
}

// A rate that has risen counts too: the bottleneck may have moved.
bool holds(const Study& answer, Target& target, const Listener& listener) {
  constexpr double kLeeway = 1.2;
  const Figure& tuned = answer.result.value().tuned;
  auto objection = target.misfit(tuned.config);
  if (!objection) {
    Request request = request_within(answer.budget_seconds);
    request.params = tuned.config;
    request.seconds *= 2;
    const Outcome outcome = target.probe(request);
    const double then = tuned.samples_per_second.value();
    const auto [low, high] = tuned.interval.value_or(Interval{then, then});
    if (const auto* failure = std::get_if<Failure>(&outcome)) {
      objection = failure->message;
    } else if (const double now = std::get<Measurement>(outcome).rate();
               now < std::max(low, 0.9 * then) / kLeeway ||
               now > std::min(high, 1.1 * then) * kLeeway) {
      objection =
          fmt::format("it gives {} samples/s, and gave {}", amount_text(now), amount_text(then));
    }
  }
  if (objection) {
    listener.say(fmt::format("the answer of study {} does not hold, so tuning again: {}",
                             answer.id.value(), *objection));
  }
  return !objection;
}

void check_baseline(const Config& baseline, const Space& space) {
  for (const auto& [name, value] : baseline) {
    if (find_parameter(space, name) == nullptr) {
      throw std::invalid_argument(fmt::format("the baseline names {}, but the settings are {}",
                                              name, fmt::join(names_of(space), ", ")));
    }
  }
}

// Their data's place, its length and their devices may differ.
void check_alike(Ranks& ranks, const Study& study) {
  const Parameter* batch_size = find_parameter(study.space, kBatchSize);
  const Json details = Json::parse(study.workload.details);
  const Json own{{"kind of loader", study.workload.target},
                 {"settings", names_of(study.space)},
                 {"batch size", batch_size != nullptr && !batch_size->searched()
                                    ? Json(batch_size->values.front())
                                    : Json()},
                 {"transforms", details.value(Json::json_pointer("/loader/transform"), Json())},
                 {"step", details.value("step", Json())}};
  for (int rank = 0; const Json& other : ranks.group().gather(own, kPreparingRankSeconds)) {
    for (const auto& [name, value] : own.items()) {
      if (other.at(name) != value) {
        throw std::invalid_argument(
            fmt::format("every rank must tune the same, but rank {} differs in its {}: {}, not {}",
                        rank, name, to_line(other.at(name)), to_line(value)));
      }
    }
    ++rank;
  }
}

Study lead(Study study, const std::function<Target&(Study&)>& start, const TuneOptions& options,
           const Listener& listener) {
  TolerantStore store(options.store, listener);
  auto answer = options.force
                    ? std::nullopt
                    : store.find([&](const Store& open) { return stored_answer(open, study); });
  if (answer) {
    answer->workload.epoch_samples = study.workload.epoch_samples;
  }
  if (answer && !options.check_stored) {
    return reused(*answer, options, listener);
  }
  const double before = now_seconds();
  Target& target = start(study);
  study.spent_seconds = now_seconds() - before;
  if (answer && holds(*answer, target, listener)) {
    return reused(*answer, options, listener);
  }
  const auto similar = store.find([&](const Store& open) { return similar_study(open, study); });
  if (const auto unfinished = options.force ? std::nullopt : store.find([&](const Store& open) {
        return unfinished_study(open, study);
      })) {
    resume(study, *unfinished);
  }
  if (study.resumed_from) {
    listener.say(fmt::format("carrying on from {} of study {}; --force starts afresh",
                             count_text(static_cast<double>(study.trials.size()), "trial"),
                             *study.resumed_from));
  }

  defer_interrupts();
  store.save(study);
  // A store that stalls must not use up the search's time.
  double stalled_seconds = 0;
  const Hooks hooks{.clock = [&] { return now_seconds() - stalled_seconds; },
                    .on_trial =
                        [&](const Study&) {
                          const double deadline = now_seconds() + kSavingSeconds;
                          store.save(study);
                          stalled_seconds += std::max(now_seconds() - deadline, 0.0);
                          listener.on_trial(study);
                        }};
  try {
    tune(target, study, hooks, options.seed, similar ? &*similar : nullptr);
  } catch (const std::exception&) {
    study.status = Study::Status::kInterrupted;
    store.save(study);
    if (study.id) {
      listener.say(
          fmt::format("study {} keeps its {}, and the same tune carries on from there", *study.id,
                      count_text(static_cast<double>(study.trials.size()), "finished trial")));
    }
    throw;
  }
  store.save(study);
  return study;
}

}  // namespace

Study new_study(const TuneOptions& options, Machine machine, Workload workload, Space space) {
  validate(space);
  check_baseline(options.baseline, space);
  const auto ranks =
      options.ranks != nullptr ? std::optional(options.ranks->layout()) : std::nullopt;
  workload.fingerprint = for_ranks(workload.fingerprint, options);
  if (ranks) {
    workload.name +=
        fmt::format(", {} ranks on {}", ranks->count, count_text(ranks->nodes, "node"));
  }
  return {.uid = new_uid(),
          .started = std::time(nullptr),
          .machine = std::move(machine),
          .ranks = ranks,
          .workload = std::move(workload),
          .command_line = options.command_line,
          .process = process_name(getpid()),
          .space = std::move(space),
          .baseline = options.baseline,
          .budget_seconds = options.budget_seconds,
          .job_epochs = options.job_epochs};
}

void check_step_time(bool given, const Space& space, const Config& baseline) {
  const Parameter* batch_size = find_parameter(space, kBatchSize);
  const auto today = baseline.find(kBatchSize);
  if (given && (batch_size == nullptr || batch_size->searched() ||
                (today != baseline.end() && today->second != batch_size->values.front()))) {
    throw std::invalid_argument(
        "the value of --step-ms is the time of a step at one batch size; give that size with "
        "--batch-size, and "
        "no other");
  }
}

std::string for_ranks(const std::string& fingerprint, const TuneOptions& options) {
  return options.ranks != nullptr
             ? fingerprint_of({fingerprint, options.ranks->layout().fingerprint})
             : fingerprint;
}

std::string rank_device(const std::string& name, const Machine& machine,
                        const TuneOptions& options) {
  return options.ranks != nullptr && machine.gpus.size() > 1 && (name == "cuda" || name == "auto")
             ? fmt::format("cuda:{}", options.gpu % machine.gpus.size())
             : name;
}

std::string new_uid() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

LogFile log_for(const TuneOptions& options, const std::string& uid) {
  const int rank = options.ranks != nullptr ? options.ranks->group().rank() : 0;
  return LogFile(options.log.value_or(log_folder() / (uid + ".log")).string() +
                 (rank > 0 ? fmt::format(".{}", rank) : ""));
}

std::optional<Study> stored_study(const Machine& machine, const std::string& workload,
                                  const TuneOptions& options, const Listener& listener) {
  Ranks* ranks = options.ranks;
  std::optional<Study> answer;
  if (ranks == nullptr || ranks->leads()) {
    answer = TolerantStore(options.store, listener).find([&](const Store& open) {
      return newest_study(
          open, {.machine = machine.fingerprint, .workload = workload, .finished_only = true});
    });
  }
  if (ranks != nullptr) {
    const Json agreed =
        ranks->group().broadcast(answer ? whole_json(*answer) : Json(), kPreparingRankSeconds);
    answer = agreed.is_null() ? std::nullopt : std::optional(study_in(agreed));
  }
  return answer ? std::optional(reused(*answer, options, listener)) : std::nullopt;
}

Study run_study(Study study, const std::function<Target&(Study&)>& start,
                const TuneOptions& options, const Listener& listener) {
  if (options.ranks == nullptr) {
    return lead(std::move(study), start, options, listener);
  }
  Ranks& ranks = *options.ranks;
  check_alike(ranks, study);
  if (!ranks.leads()) {
    return study_in(follow(ranks, [&]() -> Target& { return start(study); }));
  }
  std::optional<RanksTarget> target;
  const auto start_all = [&](Study& starting) -> Target& {
    return target.emplace(ranks, [&]() -> Target& { return start(starting); });
  };
  study = lead(std::move(study), start_all, options, listener);
  dismiss(ranks, whole_json(study));
  return study;
}

}  // namespace feedrate
