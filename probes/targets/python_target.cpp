#include "probes/targets/python_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "probes/estimate.h"
#include "probes/machine/cgroup.h"

namespace feedrate {

FEEDRATE_DECLARE_JSON(PythonLoader);
FEEDRATE_DECLARE_JSON(PythonTarget::Preview);
FEEDRATE_DEFINE_JSON(PythonLoader, target, name, subject, identity, versions, epoch_samples, takes,
                     today, least_workers, has_step, step_ms, on_gpu, notes)
FEEDRATE_DEFINE_JSON(PythonTarget::Preview, batch_samples, batch_bytes, step_seconds, step_uses_cpu,
                     epoch_batches, unsharded)

namespace {

// A script may build a model, and a first step may compile it.
constexpr double kPreparingSeconds = 300;
constexpr const char* kSharedFolder = "/dev/shm";

Json or_throw(Json reply) {
  if (reply.contains("error")) {
    std::get<Failure>(reply.get<Outcome>()).raise();
  }
  return reply;
}

}  // namespace

bool names_a_script(const std::string& data) {
  const auto colon = data.rfind(".py:");
  std::error_code unreachable;
  return colon != std::string::npos && data.find('/', colon) == std::string::npos &&
         !std::filesystem::is_directory(data, unreachable);
}

// An installed feedrate says which Python it is in. A checkout has the one that it was built for.
Python own_python() {
  const char* python = std::getenv("FEEDRATE_PYTHON");
  return python != nullptr ? Python{.program = python}
                           : Python{.program = FEEDRATE_PYTHON, .modules = FEEDRATE_PYTHON_PATH};
}

PythonCall python_call(const Python& python, const std::string& module,
                       const std::vector<std::string>& arguments, Conversation::Options options) {
  options.arguments = {
      "/usr/bin/env", python.program, "-c",
      fmt::format(
          "import sys; sys.path[:0] = filter(None, [sys.argv.pop(1)]); import {} as m; m.serve()",
          module),
      python.modules.value_or("")};
  options.arguments.insert(options.arguments.end(), arguments.begin(), arguments.end());
  options.only_answers = true;
  const auto conversation = std::make_shared<Conversation>(std::move(options));
  return [conversation](const Json& message, double expected_seconds) {
    return conversation->call(to_line(message), expected_seconds);
  };
}

Json prepare(const PythonCall& call) { return or_throw(call({{"prepare", true}}, HUGE_VAL)); }

PythonLoader describe(const PythonCall& call, const std::vector<std::string>& names) {
  return or_throw(call({{"describe", names}}, kPreparingSeconds));
}

PythonTarget::PythonTarget(PythonCall call, bool has_step, const Config& least, double cores)
    : call_(std::move(call)),
      has_step_(has_step),
      cores_(cores),
      least_(least),
      first_(or_throw(call_({{"preview", least}}, kPreparingSeconds))),
      previews_{{number_in(least, kBatchSize), first_}},
      spare_bytes_(Cgroup().spare_memory_bytes()) {
  std::error_code absent;
  const auto shared = std::filesystem::space(kSharedFolder, absent);
  spare_shared_bytes_ = absent ? 0 : 0.8 * static_cast<double>(shared.available);
}

double PythonTarget::batch_scale(const Config& config) const {
  return number_in(config, kBatchSize).value_or(1) / number_in(least_, kBatchSize).value_or(1);
}

// PyTorch's prefetch counts for each worker. The loop holds one batch as it takes the next.
double PythonTarget::queued_bytes(const Config& config) const {
  const double queued =
      number_in(config, kWorkers).value_or(0) * number_in(config, kPrefetch).value_or(2);
  const double batches = first_.epoch_batches.value_or(HUGE_VAL) / batch_scale(config);
  return (std::min(queued, std::ceil(batches)) + 2) * batch_scale(config) *
         first_.batch_bytes.value_or(0);
}

std::optional<std::string> PythonTarget::misfit(const Config& config) const {
  const double workers = number_in(config, kWorkers).value_or(0);
  if (workers > 1 && first_.unsharded) {
    return "it would change what the data set yields";
  }
  if (workers > 0 && queued_bytes(config) > spare_shared_bytes_) {
    return fmt::format("its batches would not fit in {}", kSharedFolder);
  }
  if (workers > 0 && queued_bytes(config) + workers * worker_bytes_ > spare_bytes_) {
    return kNoMemory;
  }
  return std::nullopt;
}

// Workers that only queue for cores or for batches gain nothing, and make rounds slow to probe.
bool PythonTarget::worth_trying(const Config& config) const {
  const double workers = number_in(config, kWorkers).value_or(0);
  const double most =
      std::min(2 * saturating_workers_.value_or(HUGE_VAL),
               std::ceil(first_.epoch_batches.value_or(HUGE_VAL) / batch_scale(config)));
  return workers <= std::max(most, number_in(least_, kWorkers).value_or(0));
}

void PythonTarget::learn(const Config& config, const Measurement& measurement) {
  const double workers = number_in(config, kWorkers).value_or(0);
  if (workers > 0 && measurement.usage.worker_cpu_cores > 0.8 * cores_) {
    saturating_workers_ = std::min(workers, saturating_workers_.value_or(workers));
  }
  worker_bytes_ = std::max(worker_bytes_, measurement.usage.worker_memory_bytes.value_or(0));
}

// While the loop waits and cores are free, a worker that is not computing is waiting for storage.
void PythonTarget::add_causes(double workers, Measurement& measurement) const {
  if (const auto busy = measurement.usage.worker_cpu_cores) {
    measurement.time.decode_seconds = *busy / measurement.rate();
    if (measurement.time.waiting_fraction > 0.05 && measurement.usage.cpu_cores < 0.8 * cores_) {
      measurement.time.read_seconds = std::max(workers - *busy, 0.0) / measurement.rate();
    }
  }
}

Outcome PythonTarget::probe(const Request& request) {
  const auto batch_size = number_in(request.params, kBatchSize);
  if (!previews_.contains(batch_size)) {
    Config config = least_;
    config[kBatchSize] = request.params.at(kBatchSize);
    const Json reply = call_({{"preview", config}}, kPreparingSeconds);
    if (reply.contains("error")) {
      return reply.get<Outcome>();
    }
    previews_[batch_size] = reply;
  }
  return probe_with(previews_[batch_size], request);
}

Outcome PythonTarget::probe_with(const Preview& preview, Request request) {
  // Forks compute slowly until they have copied the pages that they write to.
  if (saturating_workers_) {
    request.seconds = std::max(request.seconds, 0.6);
  }
  const SlowStep step{.samples = preview.batch_samples,
                      .seconds = preview.step_seconds,
                      .cpu_cores = preview.step_uses_cpu ? cores_ : 0};
  const bool too_slow = step.too_slow_for(request);
  if (request.replay && too_slow) {
    return step.alone();
  }
  Outcome outcome = call_({{"probe", request}, {"with_step", has_step_ && !too_slow}},
                          request.limit_seconds.value_or(HUGE_VAL))
                        .get<Outcome>();
  auto* measurement = std::get_if<Measurement>(&outcome);
  if (measurement == nullptr || request.replay) {
    return outcome;
  }
  learn(request.params, *measurement);
  add_causes(number_in(request.params, kWorkers).value_or(0), *measurement);
  if (measurement->usage.memory_bytes) {
    *measurement->usage.memory_bytes += queued_bytes(request.params);
  }
  if (has_step_ && (too_slow || measurement->estimate)) {
    return estimate_with(step, *measurement, number_in(request.params, kWorkers) != 0);
  }
  return outcome;
}

}  // namespace feedrate
