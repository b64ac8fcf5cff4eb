#pragma once

#include <sys/types.h>

#include <set>

namespace feedrate {

/// The CPUs that this job may use: what taskset or Slurm granted, even after OpenMP has bound
/// the calling thread to one of them.
std::set<int> job_cpus();

/// Lets a process run on `cpus`. Best effort: it may have ended already.
void set_affinity(pid_t pid, const std::set<int>& cpus);

}  // namespace feedrate
