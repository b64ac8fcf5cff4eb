#include "probes/training/timed_run.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <limits>

#include "loader/system/clock.h"
#include "probes/meter.h"
#include "probes/targets/interrupt.h"

namespace feedrate {
namespace {

/// The counters as the window opened, and the consumer's time since.
struct Window {
  double opened_at = 0;
  WorkTotals work;
  double waiting_seconds = 0;
  double transfer_seconds = 0;
  double step_seconds = 0;
};

void finish_copy(c10::Device device) {
  if (!device.is_cpu()) {
    c10::impl::VirtualGuardImpl(device.type()).getStream(device).synchronize();
  }
}

TimeUse time_use(const Window& window, const WorkTotals& work, bool has_step, bool has_copy) {
  TimeUse use;
  if (const double total = window.waiting_seconds + window.transfer_seconds + window.step_seconds;
      total > 0) {
    use.waiting_fraction =
        (window.waiting_seconds + (has_copy ? 0 : window.transfer_seconds)) / total;
    use.transfer_fraction =
        has_copy ? std::optional(window.transfer_seconds / total) : std::nullopt;
    use.step_fraction = has_step ? std::optional(window.step_seconds / total) : std::nullopt;
  }
  if (const auto samples = static_cast<double>(work.samples - window.work.samples); samples > 0) {
    use.read_seconds = (work.read_seconds - window.work.read_seconds) / samples;
    use.decode_seconds = (work.decode_seconds - window.work.decode_seconds) / samples;
    use.transform_seconds = (work.transform_seconds - window.work.transform_seconds) / samples;
  }
  return use;
}

}  // namespace

Measurement timed_run(Loader& loader, Step* step, const Request& request, std::size_t round_batches,
                      UsageWatch& watch) {
  constexpr double kForever = std::numeric_limits<double>::infinity();
  const Pipeline& pipeline = loader.pipeline();
  Window window;
  const auto open_window = [&] {
    window = {.opened_at = now_seconds(), .work = pipeline.totals()};
    watch.start(pipeline.worker_pids());
  };
  open_window();
  const double start = window.opened_at;
  // A first batch that takes a third of the limit leaves no time for a window.
  double patience = request.limit_seconds.value_or(kForever) / 3;
  const std::uint64_t batches =
      request.epochs ? *request.epochs * loader.size() : ~std::uint64_t{0};

  Meter meter(request, round_batches);
  auto phase = request.epochs ? Meter::Phase::kMeasuring : Meter::Phase::kWarmingUp;
  std::optional<double> first_batch_seconds;
  std::uint64_t consumed = 0;
  for (std::uint64_t done = 0; done < batches && phase != Meter::Phase::kDone; ++done) {
    check_interrupt();
    const double asked = now_seconds();
    const bool ready = loader.wait(patience);
    const double arrived = now_seconds();
    window.waiting_seconds += arrived - asked;
    if (!ready) {
      break;
    }
    const Batch batch = loader.next();
    finish_copy(loader.device());
    const double copied = now_seconds();
    if (step != nullptr && !step->may_run()) {
      break;
    }
    const double agreed = now_seconds();
    if (step != nullptr) {
      step->run(batch, &loader);
    }
    const double stepped = now_seconds();
    window.transfer_seconds += copied - arrived;
    window.waiting_seconds += agreed - copied;  // for another rank's data
    window.step_seconds += stepped - agreed;
    first_batch_seconds = first_batch_seconds.value_or(copied - start);
    consumed += batch.labels.size(0);
    patience = request.limit_seconds.value_or(kForever);

    const Mark mark{
        .seconds = stepped - start, .consumed = consumed, .produced = pipeline.totals().samples};
    if (std::exchange(phase, meter.add(mark)) == Meter::Phase::kWarmingUp &&
        phase == Meter::Phase::kMeasuring) {
      open_window();
    }
  }

  const WorkTotals work = pipeline.totals();
  Measurement measurement =
      meter.batches() > 0
          ? meter.result()
          : Measurement{.samples = static_cast<double>(work.samples - window.work.samples),
                        .seconds = now_seconds() - window.opened_at,
                        .estimate = true};
  measurement.usage = watch.read(pipeline.worker_pids());
  measurement.time = time_use(window, work, step != nullptr, !loader.device().is_cpu());
  measurement.startup_seconds = first_batch_seconds;
  return measurement;
}

Measurement timed_replay(Step& step, std::int64_t batch_size, double samples_per_step,
                         const Request& request) {
  const Batch batch = step.is_model() ? step.made_up_batch(batch_size) : Batch{};
  Meter meter(request);
  const double start = now_seconds();
  for (std::uint64_t steps = 1; step.may_run(); ++steps) {
    step.run(batch);
    if (meter.add({.seconds = now_seconds() - start, .consumed = steps}) == Meter::Phase::kDone) {
      break;
    }
  }
  if (meter.batches() == 0) {
    throw std::runtime_error("another rank has stopped");
  }
  Measurement measurement = meter.result();
  measurement.samples *= samples_per_step;
  return measurement;
}

}  // namespace feedrate
