#include "probes/machine/usage.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <sstream>

#include "loader/system/affinity.h"
#include "loader/system/clock.h"
#include "probes/machine/system_files.h"

namespace feedrate {
namespace {

double cpu_seconds_of(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) == 0) {
    clock_gettime(clock, &time);
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// Interrupts are left out: they are mostly this job's own reads.
std::optional<double> busy_seconds_on(const std::set<int>& cpus) {
  double ticks = 0;
  std::ifstream stat("/proc/stat");
  for (std::string line; std::getline(stat, line) && line.starts_with("cpu");) {
    std::istringstream fields(line.substr(3));
    int cpu = 0;
    std::array<double, 8> times{};
    if (line[3] != ' ' && fields >> cpu && cpus.contains(cpu)) {
      std::ranges::for_each(times, [&](double& time) { fields >> time; });
      const auto [user, nice, system, idle, io_wait, irq, soft_irq, stolen] = times;
      ticks += user + nice + system + stolen;
    }
  }
  return ticks > 0 ? std::optional(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)))
                   : std::nullopt;
}

std::optional<double> status_bytes(pid_t pid, const char* key, const char* file = "status") {
  const auto kilobytes = number_after(fmt::format("/proc/{}/{}", pid, file), key);
  return kilobytes ? std::optional(*kilobytes * 1024) : std::nullopt;
}

}  // namespace

UsageWatch::UsageWatch(bool forks) : forks_(forks), cpus_(job_cpus()) {}

UsageWatch::Counters UsageWatch::counters(const std::vector<pid_t>& workers) const {
  Counters now{.time = now_seconds(),
               .own_cpu_seconds = cpu_seconds_of(getpid()),
               .all_cpu_seconds = busy_seconds_on(cpus_),
               .throttling = cgroup_.throttling()};
  for (const pid_t worker : workers) {
    now.worker_cpu_seconds += cpu_seconds_of(worker);
  }
  now.own_cpu_seconds += now.worker_cpu_seconds;
  return now;
}

void UsageWatch::start(const std::vector<pid_t>& workers) {
  workers_ = workers;
  start_ = counters(workers);
  code_bytes_ = status_bytes(getpid(), "RssFile").value_or(0);
}

Usage UsageWatch::read(const std::vector<pid_t>& workers) const {
  const Counters now = counters(workers);
  const double seconds = now.time - start_.time;
  Usage usage;
  // A worker that was replaced took its clock with it.
  if (workers == workers_) {
    usage.cpu_cores = (now.own_cpu_seconds - start_.own_cpu_seconds) / seconds;
    if (forks_ && !workers.empty()) {
      usage.worker_cpu_cores = (now.worker_cpu_seconds - start_.worker_cpu_seconds) / seconds;
    }
    if (now.all_cpu_seconds && start_.all_cpu_seconds) {
      const double all = (*now.all_cpu_seconds - *start_.all_cpu_seconds) / seconds;
      usage.foreign_cpu_cores = std::max(all - *usage.cpu_cores, 0.0);
    }
  }
  if (now.throttling && start_.throttling && now.throttling->periods > start_.throttling->periods) {
    usage.throttled_fraction =
        (now.throttling->throttled_periods - start_.throttling->throttled_periods) /
        (now.throttling->periods - start_.throttling->periods);
  }
  // Counting a fork's own pages walks its page tables, so one stands for all.
  if (forks_ && !workers.empty()) {
    usage.worker_memory_bytes = status_bytes(workers.front(), "Private_Dirty", "smaps_rollup");
  }
  if (const auto own = status_bytes(getpid(), "RssAnon")) {
    usage.memory_bytes = *own + code_bytes_;
    for (const pid_t worker : workers) {
      *usage.memory_bytes +=
          (forks_ ? usage.worker_memory_bytes : status_bytes(worker, "RssAnon")).value_or(0);
    }
  }
  return usage;
}

double take_peak_memory_bytes() {
  const double peak = status_bytes(getpid(), "VmHWM").value_or(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // resets the peak
  return peak;
}

}  // namespace feedrate
