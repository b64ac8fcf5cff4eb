#include "probes/training/step.h"

#include <ATen/ops/rand.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <new>
#include <thread>

#include "loader/device/loader.h"
#include "loader/system/clock.h"
#include "probes/machine/cgroup.h"
#include "probes/machine/usage.h"

namespace feedrate {
namespace {

constexpr std::int64_t kLeastBatch = 2;

}  // namespace

Step::Step(const Job& job, Size image_size, std::int64_t classes, OwnStep own)
    : device_(usable_device(job.loader.output.device)),
      image_size_(image_size),
      output_(job.loader.output),
      sleep_seconds_(job.step.step_ms.value_or(0) / 1000),
      own_(std::move(own)) {
  if (job.step.model) {
    trainer_.emplace(make_network(*job.step.model, std::max<std::int64_t>(classes, 2), device_,
                                  output_.channels_last));
  }
}

void Step::run(const Batch& batch, const Loader* loader) {
  if (trainer_) {
    trainer_->step(batch);
  } else if (own_.run) {
    own_.run(batch, loader);
  } else if (sleep_seconds_ > 0) {
    std::this_thread::sleep_for(std::chrono::duration<double>(sleep_seconds_));
  }
}

Batch Step::made_up_batch(std::int64_t batch_size) const {
  const auto format =
      output_.channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  const at::TensorOptions options(device_);
  return {
      .images = at::rand({batch_size, kChannels, image_size_.height, image_size_.width}, options)
                    .to(scalar_type(output_.dtype))
                    .contiguous(format),
      .labels = at::zeros({batch_size}, options.dtype(at::kLong))};
}

StepCost Step::time_once(std::int64_t batch_size) {
  const Batch batch = made_up_batch(batch_size);
  if (!may_run()) {
    throw std::runtime_error("another rank has stopped");
  }
  take_peak_memory_bytes();
  const double held_bytes = take_peak_memory_bytes();
  const double start = now_seconds();
  run(batch);
  return {.seconds = now_seconds() - start, .memory_bytes = take_peak_memory_bytes() - held_bytes};
}

// It climbs to the batch size in strides, so that each step's cost is known roughly beforehand.
// A GPU takes as long for two samples as for a few dozen, and a front end's step may need its
// own size, so those go straight to it.
StepCost Step::cost(std::int64_t batch_size, double allowed_seconds) {
  if (!is_model()) {
    return {.seconds = sleep_seconds_};
  }
  const bool climbs = device_.is_cpu() && !own_.run;
  while (!costs_.contains(batch_size)) {
    std::int64_t next = climbs ? std::min(kLeastBatch, batch_size) : batch_size;
    if (auto below = costs_.lower_bound(batch_size); climbs && below != costs_.begin()) {
      const std::int64_t known_size = (--below)->first;
      const StepCost known = below->second;
      const auto scaled = [&](std::int64_t size) {
        const double factor = static_cast<double>(size) / static_cast<double>(known_size);
        return StepCost{.seconds = known.seconds * factor,
                        .memory_bytes = known.memory_bytes * factor};
      };
      next = std::min(4 * known_size, batch_size);
      const bool too_slow = scaled(next).seconds > allowed_seconds;
      if (scaled(too_slow ? batch_size : next).memory_bytes > Cgroup().spare_memory_bytes()) {
        throw std::bad_alloc();
      }
      if (too_slow) {
        return scaled(batch_size);
      }
    }
    // The first run at a size also picks kernels and allocates.
    StepCost measured = time_once(next);
    if (!climbs || costs_.empty() || measured.seconds < allowed_seconds / 4) {
      measured.seconds = std::min(measured.seconds, time_once(next).seconds);
    }
    costs_[next] = measured;
  }
  return costs_[batch_size];
}

}  // namespace feedrate
