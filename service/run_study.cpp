#include "service/run_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "loader/system/clock.h"
#include "probes/targets/interrupt.h"
#include "reports/units.h"
#include "service/lookup.h"
#include "service/paths.h"
#include "tuner/tuner.h"

namespace feedrate {
namespace {

/// A store whose failures are said once and never thrown.
class TolerantStore {
 public:
  TolerantStore(std::filesystem::path file, const Listener& listener)
      : file_(std::move(file)), listener_(listener) {}

  std::optional<Study> find(const std::function<std::optional<Study>(const Store&)>& query) {
    std::optional<Study> found;
    attempt([&](Store& store) { found = query(store); });
    return found;
  }

  /// After a failure only the last save is tried: a locked file would cost each trial its timeout.
  void save(Study& study) {
    if (study.status != Study::Status::kRunning) {
      failed_ = false;
      study.id.reset();
    }
    attempt([&](Store& store) { study.id = store.save(study); });
  }

 private:
  void attempt(const std::function<void(Store&)>& action) {
    try {
      if (!failed_) {
        action(store_ ? *store_ : store_.emplace(Store::open(file_)));
      }
    } catch (const std::runtime_error& error) {
      failed_ = true;
      if (std::exchange(last_error_, error.what()) != error.what()) {
        listener_.say(
            fmt::format("{}. The result will be given, but may not be stored", error.what()));
      }
    }
  }

  std::filesystem::path file_;
  const Listener& listener_;
  std::optional<Store> store_;
  bool failed_ = false;
  std::string last_error_;
};

void check_baseline(const Config& baseline, const Space& space) {
  for (const auto& [name, value] : baseline) {
    if (find_parameter(space, name) == nullptr) {
      std::vector<std::string> names(space.size());
      std::ranges::transform(space, names.begin(), &Parameter::name);
      throw std::invalid_argument(fmt::format("the baseline names {}, but the settings are {}",
                                              name, fmt::join(names, ", ")));
    }
  }
}

}  // namespace

Study new_study(const TuneOptions& options, Machine machine, Workload workload, Space space) {
  validate(space);
  check_baseline(options.baseline, space);
  std::random_device random;
  return {.uid = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random()),
          .started = std::time(nullptr),
          .machine = std::move(machine),
          .workload = std::move(workload),
          .command_line = options.command_line,
          .space = std::move(space),
          .baseline = options.baseline,
          .budget_seconds = options.budget_seconds,
          .job_epochs = options.job_epochs};
}

LogFile log_for(const TuneOptions& options, const Study& study) {
  return LogFile(options.log.value_or(log_folder() / (study.uid + ".log")));
}

Study run_study(Study study, const std::function<Target&(Study&)>& start,
                const TuneOptions& options, const Listener& listener) {
  TolerantStore store(options.store, listener);
  if (auto answer = options.force ? std::nullopt : store.find([&](const Store& open) {
        return stored_answer(open, study);
      })) {
    listener.say(fmt::format("this is the stored answer of study {}, from {}; --force tunes again",
                             answer->id.value(), date_text(answer->started)));
    if (study.job_epochs) {
      answer->job_epochs = study.job_epochs;
      answer->workload.epoch_samples = study.workload.epoch_samples;
    }
    return *answer;
  }
  const auto similar = store.find([&](const Store& open) { return similar_study(open, study); });
  const double before = now_seconds();
  Target& target = start(study);
  study.spent_seconds = now_seconds() - before;

  defer_interrupts();
  store.save(study);
  const Hooks hooks{.clock = now_seconds, .on_trial = [&](const Study&) {
                      store.save(study);
                      listener.on_trial(study);
                    }};
  try {
    tune(target, study, hooks, options.seed, similar ? &*similar : nullptr);
  } catch (const Interrupted&) {
    study.status = Study::Status::kInterrupted;
    store.save(study);
    if (study.id) {
      listener.say(
          fmt::format("study {} keeps its {}", *study.id,
                      count_text(static_cast<double>(study.trials.size()), "finished trial")));
    }
    throw;
  }
  store.save(study);
  return study;
}

}  // namespace feedrate
