#include "probes/training/prober.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "loader/system/clock.h"
#include "probes/estimate.h"
#include "probes/machine/this_machine.h"
#include "probes/targets/interrupt.h"
#include "probes/training/timed_run.h"
#include "probes/workload/page_cache.h"

namespace feedrate {
namespace {

constexpr std::size_t kListedBadFiles = 20;
// In a longer epoch, the partial batch is under 3% of the steps.
constexpr std::uint64_t kShortEpochBatches = 32;

Failure failure_of(const c10::Error& error) {
  const std::string_view text = error.what_without_backtrace();
  const auto says = [&](std::string_view words) {
    return text.find(words) != std::string_view::npos;
  };
  Failure failure{.message = std::string(text.substr(0, text.find('\n')))};
  if (says("DefaultCPUAllocator")) {
    failure.kind = Failure::Kind::kOutOfMemory;
  } else if (says("out of memory") || says("_ALLOC_FAILED")) {
    failure.kind = Failure::Kind::kOutOfDeviceMemory;
  }
  return failure;
}

}  // namespace

Prober::Prober(Job job, std::shared_ptr<const SampleIndex> index, std::uint64_t seed,
               OwnStep own_step)
    : job_(std::move(job)),
      own_step_(std::move(own_step)),
      index_(std::move(index)),
      cores_(this_machine().usable_cores),
      epoch_(seed),
      // Unshuffled, every epoch starts alike, and ranks would cache the same files for each other.
      samples_read_(job_.loader.sampling.shuffle ? 0 : seed % index_->size()) {
  // LibTorch counts the machine's cores, not the job's.
  if (!own_step_.run) {
    at::set_num_threads(std::min(at::get_num_threads(), static_cast<int>(std::ceil(cores_))));
  }
}

Outcome Prober::probe(const Request& request) try {
  const c10::Device device = usable_device(job_.loader.output.device);
  const c10::DeviceGuard guard(device);
  if (!step_) {
    step_.emplace(job_, output_size(*index_, job_.loader), std::ssize(index_->classes()),
                  own_step_);
  }
  const Settings settings = to_settings(request.params);
  // What another batch size left in the allocator's cache would count as used.
  if (!device.is_cpu() && settings.batch_size != job_.loader.settings.batch_size) {
    at::accelerator::emptyCache();
  }
  job_.loader.settings = settings;
  job_.loader.caches = caches_;
  Measurement measurement = measure(choose_part(request));
  if (!device.is_cpu()) {
    // The allocator keeps what it took, so what is free now is the least that was free during the
    // probe, with gradients and the optimiser's state counted.
    const auto [free_bytes, total_bytes] = device_memory(device);
    measurement.usage.device_memory_bytes = static_cast<double>(total_bytes - free_bytes);
    measurement.usage.device_free_fraction =
        static_cast<double>(free_bytes) / static_cast<double>(total_bytes);
  }
  return measurement;
} catch (const Interrupted&) {
  throw;
} catch (const c10::Error& error) {
  return failure_of(error);
} catch (const std::bad_alloc&) {
  return Failure{.kind = Failure::Kind::kOutOfMemory,
                 .message = "it needs more memory than the host has free"};
} catch (const std::invalid_argument& error) {
  return Failure{.kind = Failure::Kind::kBadInput, .message = error.what()};
} catch (const std::exception& error) {
  return Failure{.message = error.what()};
}

Request Prober::choose_part(Request request) {
  const std::optional<DecodedOffer>& offer = request.decoded;
  part_ = {.index = index_};
  if (!offer || request.replay) {
    return request;
  }
  job_.loader.caches.decoded_bytes = static_cast<std::uint64_t>(offer->bytes);
  if (request.first_epoch) {
    const double batch_size = job_.loader.settings.batch_size;
    const double batches = std::max(std::round(2 * request.seconds * last_rate_ / batch_size), 1.0);
    part_ = first_epoch_part(*index_, *offer, static_cast<SampleId>(batches * batch_size));
    request.epochs = 1;
  } else {
    part_ = later_epochs_ ? *later_epochs_
                          : later_epochs_.emplace(later_epochs_part(index_, job_.loader, *offer));
  }
  return request;
}

Measurement Prober::measure(const Request& request) {
  const Settings& settings = job_.loader.settings;
  const auto batch_size = std::min<std::int64_t>(settings.batch_size, part_.index->size());
  const BatchOrder order(part_.index->size(), settings.batch_size, job_.loader.sampling);
  // A sleep takes as long for an epoch's partial batch as for a whole one.
  const double samples_per_step =
      step_->is_model() || job_.loader.sampling.drop_last
          ? static_cast<double>(batch_size)
          : part_.index->size() / static_cast<double>(order.batches_per_epoch());
  const double limit = request.limit_seconds.value_or(std::numeric_limits<double>::infinity());
  const StepCost cost = step_->cost(batch_size, limit);
  const SlowStep slow{.samples = samples_per_step,
                      .seconds = cost.seconds,
                      .cpu_cores = step_->uses_cpu() ? cores_ : 0};
  const bool too_slow = slow.too_slow_for(request);

  if (request.replay) {
    return too_slow ? slow.alone() : timed_replay(*step_, batch_size, samples_per_step, request);
  }
  Measurement measurement = run_loader(request, job_.step.any() && !too_slow);
  if (measurement.samples == 0) {
    throw std::runtime_error(
        fmt::format("no sample was loaded within {:.1f} s; raise --budget", measurement.seconds));
  }
  if (job_.step.any() && (too_slow || measurement.estimate)) {
    measurement = estimate_with(slow, measurement, settings.workers > 0);
  }
  if (measurement.usage.memory_bytes) {
    *measurement.usage.memory_bytes += cost.memory_bytes;
  }
  return measurement;
}

Measurement Prober::run_loader(const Request& request, bool with_step) {
  const std::uint64_t batch_size = job_.loader.settings.batch_size;
  const auto cached = cached_fraction(*part_.index, caches_, epoch_ + samples_read_);
  double start = now_seconds();
  const auto lend = [&](std::size_t bytes) {
    // A probe fills the ring from the front, and a short one never gets to the back of a large one.
    const bool bounded = request.limit_seconds && fastest_bytes_per_second_ > 0;
    const double reach =
        bounded ? 1.2 * fastest_bytes_per_second_ * *request.limit_seconds : HUGE_VAL;
    const double before = now_seconds();
    SharedMemory memory = ring_.lend(
        bytes,
        request.epochs ? 0 : static_cast<std::size_t>(std::min(reach, static_cast<double>(bytes))));
    start += now_seconds() - before;
    return memory;
  };
  Loader loader(job_.loader, part_.index, {.ring = lend, .decoded = part_.cache});
  Position position{.epoch = epoch_, .batch = (samples_read_ + batch_size - 1) / batch_size};
  if (request.epochs || position.batch + kShortEpochBatches > loader.size()) {
    position = {.epoch = epoch_ + 1};
  }
  loader.seek(position);
  const double starting_seconds = now_seconds() - start;

  const bool partial_batch =
      !job_.loader.sampling.drop_last && part_.index->size() % batch_size != 0;
  const std::size_t round =
      partial_batch && loader.size() <= kShortEpochBatches ? loader.size() : 1;
  Measurement measurement =
      timed_run(loader, with_step ? &*step_ : nullptr, request, round, watch_);

  fastest_bytes_per_second_ =
      std::max(fastest_bytes_per_second_,
               measurement.rate() * static_cast<double>(loader.pipeline().sample_bytes()));
  last_rate_ = measurement.rate();
  const Position reached = loader.pipeline().position();
  epoch_ = reached.epoch;
  samples_read_ = (reached.batch + job_.loader.settings.prefetch) * batch_size;
  measurement.cached_fraction = cached;
  if (measurement.startup_seconds) {
    *measurement.startup_seconds += starting_seconds;
  }
  if (measurement.usage.memory_bytes) {
    *measurement.usage.memory_bytes +=
        static_cast<double>(loader.pipeline().memory_bytes() + part_.index->memory().size());
  }
  if (!loader.device().is_cpu()) {
    measurement.usage.gpu_utilization =
        gpus_.utilization(static_cast<unsigned char>(loader.device().index()));
  }
  std::copy_n(loader.bad_files().begin(), std::min(loader.bad_files().size(), kListedBadFiles),
              std::inserter(measurement.bad_files, measurement.bad_files.end()));
  return measurement;
}

}  // namespace feedrate
