#include "tuner/diagnosis.h"

#include <algorithm>
#include <vector>

namespace feedrate {
namespace {

constexpr double kFed = 0.05;

template <class Part>
void take_medians(std::span<const Measurement> repeats, Part Measurement::* part,
                  std::initializer_list<std::optional<double> Part::*> fields,
                  Measurement& typical) {
  for (const auto field : fields) {
    std::vector<double> values;
    for (const Measurement& repeat : repeats) {
      if (const auto value = repeat.*part.*field) {
        values.push_back(*value);
      }
    }
    typical.*part.*field = values.empty() ? std::nullopt : std::optional(median(values));
  }
}

}  // namespace

Measurement typical_of(std::span<const Measurement> repeats) {
  std::vector<Measurement> sorted(repeats.begin(), repeats.end());
  std::ranges::sort(sorted, {}, &Measurement::rate);
  Measurement typical = sorted[sorted.size() / 2];
  typical.estimate = std::ranges::any_of(repeats, &Measurement::estimate);
  take_medians(repeats, &Measurement::time,
               {&TimeUse::waiting_fraction, &TimeUse::transfer_fraction, &TimeUse::step_fraction,
                &TimeUse::read_seconds, &TimeUse::decode_seconds, &TimeUse::transform_seconds},
               typical);
  take_medians(repeats, &Measurement::usage,
               {&Usage::cpu_cores, &Usage::foreign_cpu_cores, &Usage::throttled_fraction,
                &Usage::memory_bytes, &Usage::gpu_utilization},
               typical);
  std::vector<double> startups;
  for (const Measurement& repeat : repeats) {
    if (repeat.startup_seconds) {
      startups.push_back(*repeat.startup_seconds);
    }
  }
  typical.startup_seconds = startups.empty() ? std::nullopt : std::optional(median(startups));
  return typical;
}

std::optional<Bottleneck> bottleneck_of(const Measurement& measurement, const Machine& machine) {
  const TimeUse& time = measurement.time;
  const Usage& usage = measurement.usage;
  if (!time.waiting_fraction) {
    return std::nullopt;
  }
  const double transfer = time.transfer_fraction.value_or(0);
  if (transfer > kFed && transfer > *time.waiting_fraction) {
    return Bottleneck::kTransfer;
  }
  if (*time.waiting_fraction <= kFed) {
    return Bottleneck::kStep;
  }
  // Busy cores are the limit however long reads take, since more workers would hide those.
  const bool cores_busy = usage.cpu_cores.value_or(0) >= 0.85 * machine.usable_cores;
  if (machine.usable_cores < machine.allowed_cpus &&
      (cores_busy || usage.throttled_fraction.value_or(0) > 0.25)) {
    return Bottleneck::kCpuQuota;
  }
  if (!time.decode_seconds || (!time.read_seconds && !cores_busy)) {
    return std::nullopt;
  }
  const double computing = *time.decode_seconds + time.transform_seconds.value_or(0);
  return !cores_busy && *time.read_seconds > computing / 2 ? Bottleneck::kStorage
                                                           : Bottleneck::kDecode;
}

}  // namespace feedrate
