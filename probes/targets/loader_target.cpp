#include "probes/targets/loader_target.h"

#include <fmt/format.h>
#include <jconfig.h>
#include <unistd.h>

#include <cmath>
#include <limits>

#include "loader/options_json.h"
#include "loader/pipeline.h"
#include "loader/system/environment.h"
#include "loader/text.h"
#include "loader/transform/transforms_json.h"
#include "probes/machine/cgroup.h"
#include "probes/machine/nvml.h"
#include "probes/records/json.h"

namespace feedrate {
namespace {

constexpr double kMebibyte = 1 << 20;

std::string describe(const Job& job, Size size) {
  const auto& [model, step_ms, own] = job.step;
  const std::string step = step_ms ? fmt::format("a step of {} ms", *step_ms) : "the loader alone";
  const bool is_view = !job.loader.view.where.empty() || !job.loader.view.subset.empty();
  const auto preset = preset_of(job.loader.transforms);
  return fmt::format("{}{}, {}{} x {} {} on {}, {}", job.loader.data.string(),
                     is_view ? " (a part)" : "", preset ? preset->name + ' ' : "", size.width,
                     size.height, Json(job.loader.output.dtype).get<std::string>(),
                     job.loader.output.device, model.value_or(own.value_or(step)));
}

}  // namespace

LoaderTarget::LoaderTarget(const Job& job, std::shared_ptr<const SampleIndex> index,
                           DataSurvey survey, Log log, Patience patience,
                           std::unique_ptr<Target> in_process)
    : job_(job),
      index_(std::move(index)),
      survey_(std::move(survey)),
      allowed_bytes_(Cgroup().spare_memory_bytes()),
      job_text_(SharedMemory::holding("feedrate-job", to_line(job))),
      conversation_({.arguments = {companion_program("feedrate-probe"), std::to_string(getpid())},
                     .descriptors = {{kProbeIndexFd, index_->memory().descriptor()},
                                     {kProbeJobFd, job_text_.descriptor()}},
                     .log = std::move(log),
                     .patience = patience,
                     .restart_after_failure = true,
                     .only_answers = true}),
      in_process_(std::move(in_process)) {}

// Without a limit the probe runs to its end; the loader has a timeout of its own for each sample.
Outcome LoaderTarget::probe(const Request& given) {
  Request request = given;
  if (job_.loader.caches.decoded_bytes > 0) {
    request.decoded = decoded_offer(request.params);
  }
  if (in_process_) {
    return in_process_->probe(request);
  }
  return conversation_
      .call(to_line(request),
            request.limit_seconds.value_or(std::numeric_limits<double>::infinity()))
      .get<Outcome>();
}

double LoaderTarget::predicted_bytes(const Settings& settings) const {
  const Output& output = job_.loader.output;
  // A LibTorch with CUDA is larger even where it is not used.
  const double probe_bytes = (!output.on_cpu()          ? 1000
                              : FEEDRATE_TORCH_HAS_CUDA ? 500
                                                        : 150) *
                             kMebibyte;
  const std::size_t sample_bytes = survey_.output_size.pixels() * kChannels *
                                   (output.on_cpu() ? element_bytes(output.dtype) : 1);
  const auto ring_bytes = static_cast<double>(shared_bytes(settings, index_->size(), sample_bytes));
  // Each worker has page tables for the whole ring, 8 bytes a page.
  const double worker_bytes = 2 * kMebibyte + survey_.worker_bytes + ring_bytes / 512;
  const double samples = long_job_ ? long_job_->samples : index_->size();
  const double fetched_bytes =
      index_->traits().remote
          ? std::min<double>(kMostStagedBytes, 1.5 * survey_.total_bytes / samples *
                                                   static_cast<double>(samples_ahead(
                                                       settings, job_.loader.sampling))) +
                settings.reads.value_or(kUsualReads) * kMebibyte
          : 0;
  const double decoded_bytes = std::min(static_cast<double>(job_.loader.caches.decoded_bytes),
                                        samples * survey_.decoded_sample_bytes);
  return probe_bytes + ring_bytes + std::max(settings.workers, 1) * worker_bytes + fetched_bytes +
         decoded_bytes;
}

void LoaderTarget::expect_many_epochs(SampleId samples, double resident_bytes, int ranks) {
  long_job_ = {
      .samples = static_cast<double>(samples), .resident_bytes = resident_bytes, .ranks = ranks};
}

// Each rank sees all of the data in time, so each needs a whole cache of its own.
std::optional<DecodedOffer> LoaderTarget::decoded_offer(const Config& config) const {
  constexpr double kLeastShare = 0.1;
  // A quarter is left for the training processes, and a fifth for the error of the mean.
  constexpr double kUsable = 0.75;
  constexpr double kMargin = 1.2;
  if (!long_job_) {
    return std::nullopt;
  }
  const auto [samples, resident_bytes, ranks] = *long_job_;
  const double whole = samples * survey_.decoded_sample_bytes;
  DecodedOffer offer{.bytes = static_cast<double>(job_.loader.caches.decoded_bytes),
                     .sample_bytes = survey_.decoded_sample_bytes,
                     .ranks = ranks};
  offer.in_use = offer.bytes > 0;
  if (!offer.in_use) {
    const double room =
        (kUsable * allowed_bytes_ - resident_bytes) / ranks - predicted_bytes(to_settings(config));
    offer.bytes =
        std::min(std::floor(room / kMebibyte), std::ceil(kMargin * whole / kMebibyte)) * kMebibyte;
  }
  offer.share = std::min(offer.bytes / whole, 1.0);
  return offer.in_use || offer.share >= kLeastShare ? std::optional(offer) : std::nullopt;
}

int ranks_here(const Job& job, const Machine& machine) {
  for (const char* name : {"LOCAL_WORLD_SIZE", "SLURM_NTASKS_PER_NODE"}) {
    if (const auto ranks = number_of<int>(from_environment(name).value_or("").native());
        ranks > 1) {
      return *ranks;
    }
  }
  return job.loader.output.on_cpu() ? 1 : std::max(static_cast<int>(machine.gpus.size()), 1);
}

std::optional<std::string> LoaderTarget::misfit(const Config& config) const {
  return sharing_ranks_ * predicted_bytes(to_settings(config)) > allowed_bytes_
             ? std::optional(kNoMemory)
             : std::nullopt;
}

std::string resolve_device(const std::string& name, const Machine& machine) {
  if (const auto trouble =
          name == "auto" && machine.gpus.empty() ? Nvml().trouble() : std::nullopt) {
    throw std::invalid_argument(fmt::format(
        "this machine seems to have a GPU, but {}; see what nvidia-smi says, or give --device cpu",
        *trouble));
  }
  const std::string device = name != "auto" ? name : machine.gpus.empty() ? "cpu" : "cuda";
  if (device.starts_with("cuda") && !FEEDRATE_TORCH_HAS_CUDA) {
    throw std::invalid_argument(
        fmt::format("{}feedrate was built against a torch without CUDA; build it against one with "
                    "CUDA (see docs/gpu.md), or give --device cpu",
                    machine.gpus.empty() ? "" : "this machine has a GPU, but "));
  }
  return device;
}

Workload loader_workload(const Job& job, const SampleIndex& index, const DataSurvey& survey,
                         bool warm) {
  Json details = job;
  put_field(details, "own_step", job.step.own);
  details["data"] = {{"fingerprint", survey.fingerprint},
                     {"storage", survey.storage},
                     {"cache", warm ? "warm" : "cold"}};
  details["versions"] = {{"feedrate", FEEDRATE_VERSION},
                         {"torch", FEEDRATE_TORCH_VERSION},
                         {"libjpeg-turbo", LIBJPEG_TURBO_VERSION_NUMBER}};
  return {.fingerprint = fingerprint_of(details),
          .target = kBuiltinTarget,
          .name = describe(job, survey.output_size),
          .subject = job.loader.data,
          .epoch_samples = index.size(),
          .details = to_line(details)};
}

}  // namespace feedrate
