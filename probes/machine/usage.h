#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <vector>

#include "probes/machine/cgroup.h"
#include "probes/records/measurement.h"

namespace feedrate {

/// Watches what this process and its workers use.
class UsageWatch {
 public:
  /// Workers that are `forks` share this process's pages until they write to them.
  explicit UsageWatch(bool forks = false);

  void start(const std::vector<pid_t>& workers);

  /// Since start(). The memory leaves out what the processes share.
  Usage read(const std::vector<pid_t>& workers) const;

 private:
  struct Counters {
    double time = 0;
    double own_cpu_seconds = 0;
    double worker_cpu_seconds = 0;
    std::optional<double> all_cpu_seconds;
    std::optional<Throttling> throttling;
  };

  Counters counters(const std::vector<pid_t>& workers) const;

  bool forks_;
  Cgroup cgroup_;
  std::set<int> cpus_;
  std::vector<pid_t> workers_;
  Counters start_;
  double code_bytes_ = 0;  // files that are mapped later are data, which is the page cache's
};

/// The most memory that this process has held since the last call.
double take_peak_memory_bytes();

}  // namespace feedrate
