#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace feedrate {

/// Where the time went. The fractions are of the consumer's time, and the seconds are the
/// workers' for one sample.
struct TimeUse {
  std::optional<double> waiting_fraction;
  std::optional<double> transfer_fraction;
  std::optional<double> step_fraction;
  std::optional<double> read_seconds;
  std::optional<double> decode_seconds;
  std::optional<double> transform_seconds;
};

/// What the whole process tree used.
struct Usage {
  std::optional<double> cpu_cores;
  /// The workers' part of those.
  std::optional<double> worker_cpu_cores;
  /// Used by other programs, or taken by a hypervisor, on the job's CPUs.
  std::optional<double> foreign_cpu_cores;
  /// Of the CPU quota's periods, those in which the job was stopped.
  std::optional<double> throttled_fraction;
  std::optional<double> memory_bytes;
  /// What one more worker would take.
  std::optional<double> worker_memory_bytes;
  std::optional<double> device_memory_bytes;
  std::optional<double> device_free_fraction;
  std::optional<double> gpu_utilization;

  /// Under a tenth of the GPU's memory is free, which a long job may need.
  bool device_nearly_full() const { return device_free_fraction.value_or(1) < 0.1; }
};

struct RankRate {
  std::string host;
  std::optional<double> samples_per_second;
  std::optional<double> waiting_fraction;
  std::optional<double> memory_bytes;
};

/// Samples over time in steady state. What could not be measured is absent.
struct Measurement {
  double samples = 0;
  double seconds = 0;
  /// The rate's standard error as a fraction of it, from this many blocks of batches.
  std::optional<double> relative_error;
  std::optional<int> blocks;
  /// Put together from the loader's and the step's speeds, as whole batches took too long.
  bool estimate = false;
  std::optional<double> startup_seconds;
  /// Lost at each epoch's start and end. The rate counts it.
  std::optional<double> epoch_stall_seconds;
  /// The part of that which goes to starting and stopping workers.
  std::optional<double> restart_seconds;
  /// Of the data's files, those that were in the page cache beforehand.
  std::optional<double> cached_fraction;
  TimeUse time;
  Usage usage;
  /// Some of the files that could not be loaded, each with the cause.
  std::map<std::string, std::string> bad_files;
  /// With several ranks, each one's figures. The rest is then the slowest's.
  std::vector<RankRate> by_rank;

  double rate() const { return samples / seconds; }
};

struct Failure {
  enum class Kind : std::uint8_t {
    kError,
    kBadInput,
    kOutOfMemory,
    kOutOfDeviceMemory,
    kCrash,
    kHang
  };

  Kind kind = Kind::kError;
  std::string message;
  /// What the target says the attempt took.
  std::optional<double> seconds;

  /// As std::invalid_argument for bad input, and otherwise as std::runtime_error.
  [[noreturn]] void raise() const;

  bool out_of_memory() const {
    return kind == Kind::kOutOfMemory || kind == Kind::kOutOfDeviceMemory;
  }
};

using Outcome = std::variant<Measurement, Failure>;

/// For example "out_of_memory".
std::string to_text(Failure::Kind kind);
/// kError for a name that is not known.
Failure::Kind failure_kind(const std::string& name);

}  // namespace feedrate
