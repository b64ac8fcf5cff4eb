#include "service/python_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "probes/machine/this_machine.h"

namespace feedrate {
namespace {

// PyTorch's workers read one sample at a time, so slow storage wants many more than cores.
Parameter usual_range(const std::string& name, const PythonLoader& loader, const Machine& machine) {
  if (name == kWorkers) {
    const double most = std::clamp(std::ceil(4 * machine.usable_cores), 32.0, 256.0);
    return parse_parameter(name, fmt::format("{}..{}", loader.least_workers, most));
  }
  return parse_parameter(name, name == kPrefetch ? "1,2,4,8" : "false,true");
}

Space python_space(const Space& given, const PythonLoader& loader, const Machine& machine) {
  Space space;
  for (const std::string& name : loader.takes) {
    const Parameter* range = find_parameter(given, name);
    space.push_back(range != nullptr ? *range : usual_range(name, loader, machine));
    if (name == kPinMemory && !loader.on_gpu && space.back().searched()) {
      space.back().values = {false};
    }
  }
  for (const Parameter& parameter : given) {
    if (std::ranges::count(loader.takes, parameter.name) == 0) {
      space.push_back(parameter);
    }
  }
  if (const auto size = loader.today.find(kBatchSize);
      size != loader.today.end() && find_parameter(space, kBatchSize) == nullptr) {
    space.push_back({.name = kBatchSize, .values = {size->second}});
  }
  if (const Parameter* prefetch = find_parameter(space, kPrefetch);
      prefetch != nullptr && loader.target == kDataLoaderTarget &&
      as_number(prefetch->values.front()) == 0) {
    throw std::invalid_argument("a DataLoader's prefetch must be at least 1");
  }
  return space;
}

// What the loader has now is the baseline, as far as it is searched or was not given anew.
Config baseline_of(Config baseline, const PythonLoader& loader, const Space& space) {
  for (const auto& [name, value] : loader.today) {
    if (is_searched(space, name) || name == kWorkers || name == kPrefetch) {
      baseline.emplace(name, value);
    }
  }
  if (const Parameter* prefetch = find_parameter(space, kPrefetch);
      prefetch != nullptr && number_in(baseline, kWorkers) == 0) {
    baseline[kPrefetch] = prefetch->values.front();
  }
  return baseline;
}

Workload python_workload(const PythonLoader& loader, const std::optional<std::string>& key) {
  Json details{
      {"identity", loader.identity}, {"on_gpu", loader.on_gpu}, {"versions", loader.versions}};
  Workload workload{.fingerprint = fingerprint_of(details),
                    .target = loader.target,
                    .name = loader.name,
                    .subject = loader.subject,
                    .epoch_samples = loader.epoch_samples,
                    .details = to_line(details)};
  if (key) {
    workload.name_by(*key, fingerprint_of({*key, loader.target}));
  }
  return workload;
}

std::vector<std::string> notes_on(const PythonTarget& target, const PythonLoader& loader,
                                  const Space& space, const Config& least, double cores) {
  std::vector<std::string> notes = loader.notes;
  if (const auto& unsharded = target.preview().unsharded) {
    notes.push_back(*unsharded);
  } else if (is_searched(space, kWorkers)) {
    Config usual = least;
    usual[kWorkers] = std::ceil(cores);
    usual[kPrefetch] = 2.0;
    if (const auto why = target.misfit(usual)) {
      notes.push_back(fmt::format(
          "The search was held back: at one worker a core, {}. In Docker, raise --shm-size; in "
          "Kubernetes, mount an emptyDir in memory at /dev/shm.",
          *why));
    }
  }
  if (!loader.on_gpu && find_parameter(space, kPinMemory) != nullptr) {
    notes.emplace_back(kPinningNote);
  }
  return notes;
}

}  // namespace

Study tune_python(const PythonCall& call, const TuneOptions& asked, bool fit_budget,
                  const Listener& listener) {
  const PythonLoader loader = describe(call, names_of(asked.space));
  const Machine machine = this_machine();
  Space space = python_space(asked.space, loader, machine);
  TuneOptions options = asked;
  options.baseline = baseline_of(asked.baseline, loader, space);
  // Much of what decides the speed of Python code cannot be fingerprinted.
  options.check_stored = !options.key;
  check_step_time(loader.step_ms.has_value() && find_parameter(space, kBatchSize) != nullptr, space,
                  options.baseline);
  if (options.job_epochs && !loader.epoch_samples) {
    throw std::invalid_argument("--job-epochs needs a data set with a length");
  }

  std::optional<PythonTarget> target;
  const auto start = [&](Study& study) -> Target& {
    Config least;
    for (const auto& [name, values] : study.space) {
      least[name] = values.front();
    }
    const double cores = machine.usable_cores / (study.ranks ? study.ranks->sharing_cores : 1);
    target.emplace(call, loader.has_step, least, cores);
    study.notes = notes_on(*target, loader, study.space, least, cores);
    // The ledger's limit on a probe then holds the steps that one needs.
    if (fit_budget) {
      study.budget_seconds =
          std::clamp(std::ceil(150 * target->preview().step_seconds), study.budget_seconds, 60.0);
    }
    return *target;
  };
  return run_study(
      new_study(options, machine, python_workload(loader, options.key), std::move(space)), start,
      options, listener);
}

Study tune_script(const std::string& script, Json host_options, const TuneOptions& options,
                  bool fit_budget, const Listener& listener) {
  host_options["device"] = rank_device(host_options.at("device"), this_machine(), options);
  host_options["names"] = names_of(options.space);
  put_field(host_options, "probe_timeout", options.probe_timeout_seconds);
  LogFile log = log_for(options, new_uid());
  // The host watches its loader for hangs, so this is for a script or a step that hangs.
  const PythonCall call =
      python_call(own_python(), "feedrate._script", {script, to_line(host_options)},
                  {.log = [&](std::string_view text) { log.write(text); },
                   .patience = Patience(90, 120, options.probe_timeout_seconds)});
  const auto mention_log = [&] {
    if (log.used()) {
      listener.say("the script's output is in " + log.path().string());
    }
  };
  try {
    Study study = tune_python(call, options, fit_budget, listener);
    mention_log();
    return study;
  } catch (const std::exception&) {
    mention_log();
    throw;
  }
}

}  // namespace feedrate
