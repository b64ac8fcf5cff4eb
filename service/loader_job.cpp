#include "service/loader_job.h"

#include <fmt/format.h>

#include <memory>
#include <random>

#include "probes/machine/cgroup.h"
#include "probes/machine/this_machine.h"
#include "probes/ranks/ranks.h"
#include "probes/records/json.h"
#include "probes/targets/interrupt.h"
#include "probes/targets/loader_target.h"
#include "probes/workload/page_cache.h"
#include "reports/units.h"
#include "service/loader_space.h"
#include "service/open_job.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

// LibTorch and CUDA can take this long to load from a network file system.
constexpr double kProbeStartSeconds = 120;

// A job lives in the cache from its second epoch on, if the data fits there.
bool job_runs_warm(const OpenData& data, const Caches& caches, const TuneOptions& options) {
  const double room = data.index->traits().remote ? 0.9 * static_cast<double>(caches.disk_bytes)
                                                  : 0.7 * Cgroup().memory_limit_bytes();
  return data.survey.total_bytes < room &&
         (options.job_epochs.value_or(2) > 1 ||
          cached_fraction(*data.index, caches, std::random_device()()) > 0.5);
}

// Otherwise early trials would read from storage and later ones from a cache.
void settle_caches(bool warm, double seconds, Job& job, OpenData& data,
                   std::vector<std::string>& notes) {
  Caches& caches = job.loader.caches;
  if (auto part = warm ? warm_samples(*data.index, caches, seconds) : std::nullopt) {
    data.index = std::make_shared<SampleIndex>(std::move(*part));
    notes.push_back(fmt::format(
        "The data fits in {}, so the probes read a part that was cached first. A first epoch "
        "from storage may be slower.",
        data.index->traits().remote ? "the disk cache" : "memory"));
  }
  if (!warm && data.index->traits().remote && std::exchange(caches.disk_bytes, 0) > 0) {
    notes.emplace_back(
        "The probes did without the disk cache, as the job will not find all of its data there.");
  }
}

}  // namespace

Study tune_loader(Job job, const TuneOptions& options, const Listener& listener,
                  const InProcess& in_process) {
  check_step_time(job.step.step_ms.has_value(), options.space, options.baseline);
  const Machine machine = this_machine();
  // With a key, even listing the files waits until it is known that no answer is stored.
  const std::string keyed = for_ranks(
      fingerprint_of({options.key.value_or(""), without_secrets(job),
                      question_of({.space = options.space, .baseline = options.baseline})}),
      options);
  if (auto answer = options.key && !options.force ? stored_study(machine, keyed, options, listener)
                                                  : std::nullopt) {
    return *answer;
  }
  OpenData data = open_job(job, machine, listener);
  const bool warm = job_runs_warm(data, job.loader.caches, options);
  // All ranks get one config, which must name no one's GPU.
  const std::string device = rank_device(job.loader.output.device, machine, options);
  if (options.ranks != nullptr && !job.loader.output.on_cpu()) {
    job.loader.output.device = "cuda";
  }
  Study study = new_study(options, machine, loader_workload(job, *data.index, data.survey, warm),
                          loader_space(options.space, job, machine, *data.index));
  check_settings(options.baseline, job, data.index->size());
  if (study.ranks) {
    study.workload.epoch_samples = (data.index->size() - 1) / study.ranks->count + 1;
  }
  if (options.key) {
    study.workload.name_by(*options.key, keyed);
  }
  study.notes = data.notes;
  if (job.loader.output.on_cpu()) {
    study.notes.emplace_back(kPinningNote);
  }

  LogFile log = log_for(options, study.uid);
  std::optional<LoaderTarget> target;
  const auto start = [&](Study& starting) -> Target& {
    const SampleId samples = data.index->size();
    settle_caches(warm, options.budget_seconds / 10, job, data, starting.notes);
    job.loader.faults.skip_bad_files = true;
    job.loader.output.device = device;
    target.emplace(
        job, data.index, data.survey, [&](std::string_view text) { log.write(text); },
        Patience(0, kProbeStartSeconds, options.probe_timeout_seconds),
        in_process ? in_process(job, data.index) : nullptr);
    target->expect_many_epochs(
        samples, warm ? data.survey.total_bytes : 0,
        options.ranks != nullptr ? options.ranks->on_this_host() : ranks_here(job, machine));
    return *target;
  };
  return run_study(std::move(study), start, options, listener);
}

Measurement measure_loader(Job job, Request request, const Machine& machine,
                           const Listener& listener) {
  const OpenData data = open_job(job, machine, listener);
  for (const auto& note : data.notes) {
    listener.say(note);
  }
  request.params = to_config(job.loader.settings);
  check_settings(request.params, job, data.index->size());
  LoaderTarget target(
      job, data.index, data.survey, [](std::string_view) {}, Patience(0, kProbeStartSeconds));
  if (target.misfit(request.params)) {
    throw std::invalid_argument(fmt::format(
        "{} would need about {} of memory, and {} can be spared; lower the batch size or prefetch",
        to_text(request.params), bytes_text(target.predicted_bytes(job.loader.settings)),
        bytes_text(target.allowed_bytes())));
  }
  defer_interrupts();
  const Outcome outcome = target.probe(request);
  if (const auto* failure = std::get_if<Failure>(&outcome)) {
    failure->raise();
  }
  return std::get<Measurement>(outcome);
}

}  // namespace feedrate
