// The other side of python/feedrate/_meter.py. It links neither Python nor LibTorch.
#include "probes/epoch_meter.h"
#include "probes/machine/usage.h"
#include "probes/records/json.h"
#include "probes/targets/openmp_mark.h"

namespace feedrate {

FEEDRATE_DEFINE_JSON(Rhythm, workers, epoch_batches, batch_samples, lockstep, persistent,
                     start_seconds)

namespace {

std::optional<std::uint64_t> count(const std::uint64_t* produced) {
  return produced != nullptr ? std::optional(*produced) : std::nullopt;
}

}  // namespace

struct WatchedMeter {
  explicit WatchedMeter(const Json& json)
      : meter(json.at("request"), json.at("rhythm")), pids(json.at("pids")) {
    watch.start(pids);
  }

  EpochMeter meter;
  std::vector<pid_t> pids;
  UsageWatch watch{/*forks=*/true};
  std::optional<Usage> usage;
  std::string result;
};

extern "C" {

WatchedMeter* feedrate_meter_open(const char* json) try {
  return new WatchedMeter(Json::parse(json));
} catch (const std::exception&) {
  return nullptr;
}

void feedrate_meter_close(WatchedMeter* self) { delete self; }

bool feedrate_meter_waited(WatchedMeter* self, double seconds, const std::uint64_t* produced) {
  return self->meter.waited(seconds, count(produced));
}

bool feedrate_meter_stepped(WatchedMeter* self, double arrived, double seconds,
                            std::uint64_t samples, const std::uint64_t* produced) {
  return self->meter.stepped(arrived, seconds, samples, count(produced));
}

bool feedrate_meter_epoch_ended(WatchedMeter* self, double seconds) {
  return self->meter.epoch_ended(seconds);
}

void feedrate_meter_read_usage(WatchedMeter* self) {
  if (!self->usage) {
    self->usage = self->watch.read(self->pids);
  }
}

const char* feedrate_meter_result(WatchedMeter* self, double stop_seconds) {
  Measurement measurement = self->meter.result(stop_seconds);
  measurement.usage = self->usage.value_or(Usage{});
  self->result = to_line(measurement);
  return self->result.c_str();
}

void feedrate_meter_remove_openmp_mark() { remove_openmp_mark(getpid()); }

}  // extern "C"
}  // namespace feedrate
