#pragma once

#include <optional>
#include <string>
#include <vector>

namespace feedrate {

struct Gpu {
  std::string model;
  int memory_gib = 0;

  bool operator==(const Gpu&) const = default;
};

/// The part of a computer that a job may use.
struct Machine {
  /// Of the CPU model, usable cores, memory and GPUs, so that like nodes share it.
  std::string fingerprint;
  std::string host;
  std::string cpu_model;
  /// The lesser of `allowed_cpus` and `cpu_quota`.
  double usable_cores = 0;
  int allowed_cpus = 0;
  std::optional<double> cpu_quota;
  int memory_gib = 0;
  std::vector<Gpu> gpus;
};

/// How a job of several ranks lies on its machines.
struct RankLayout {
  int count = 1;
  int nodes = 1;
  /// The ranks that run on the same CPUs as this one, itself included.
  int sharing_cores = 1;
  /// Of each node's machines and number of ranks.
  std::string fingerprint;
};

}  // namespace feedrate
