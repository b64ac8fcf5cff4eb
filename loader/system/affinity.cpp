#include "loader/system/affinity.h"

#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace feedrate {
namespace {

// Room for the 8,192 CPUs that Linux can be built for.
using Mask = std::array<cpu_set_t, 8>;
constexpr int kMaxCpus = sizeof(Mask) * 8;

Mask mask_of(pid_t thread) noexcept {
  Mask mask{};
  sched_getaffinity(thread, sizeof(mask), mask.data());
  return mask;
}

const Mask kMaskAtLoad = mask_of(0);

void add_mask(const Mask& mask, std::set<int>& cpus) {
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) {
      cpus.insert(cpu);
    }
  }
}

// libgomp binds the main thread before any of our code runs. Its places keep the first mask.
void add_openmp_places(std::set<int>& cpus) {
  const auto count = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  const auto list =
      reinterpret_cast<void (*)(int, int*)>(dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  if (count == nullptr || size == nullptr || list == nullptr) {
    return;
  }
  for (int place = 0; place < count(); ++place) {
    std::vector<int> ids(size(place));
    list(place, ids.data());
    cpus.insert(ids.begin(), ids.end());
  }
}

}  // namespace

std::set<int> job_cpus() {
  std::set<int> cpus;
  add_mask(kMaskAtLoad, cpus);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    add_mask(mask_of(std::stoi(thread.path().filename())), cpus);
  }
  add_openmp_places(cpus);
  return cpus;
}

void set_affinity(pid_t pid, const std::set<int>& cpus) {
  Mask mask{};
  for (const int cpu : cpus) {
    CPU_SET_S(cpu, sizeof(mask), mask.data());
  }
  sched_setaffinity(pid, sizeof(mask), mask.data());
}

}  // namespace feedrate
