#include "probes/machine/this_machine.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cmath>

#include "loader/system/affinity.h"
#include "probes/machine/cgroup.h"
#include "probes/machine/gpus.h"
#include "probes/machine/system_files.h"
#include "probes/records/json.h"

namespace feedrate {

Machine this_machine(const std::filesystem::path& root) {
  utsname names{};
  uname(&names);
  const Cgroup cgroup(root);
  // Arm names no model, only a part number.
  const auto model = text_after(root / "proc/cpuinfo", "model name");
  const auto part = model ? std::nullopt : text_after(root / "proc/cpuinfo", "CPU part");
  Machine machine{.host = names.nodename,
                  .cpu_model = model.value_or(names.machine + (part ? " part " + *part : "")),
                  .allowed_cpus = static_cast<int>(job_cpus().size()),
                  .cpu_quota = cgroup.cpu_quota(),
                  .memory_gib = static_cast<int>(std::round(cgroup.memory_limit_bytes() * 0x1p-30)),
                  .gpus = Gpus().list()};
  const double cores =
      std::min<double>(machine.allowed_cpus, machine.cpu_quota.value_or(machine.allowed_cpus));
  machine.usable_cores = std::round(100 * cores) / 100;
  machine.fingerprint =
      fingerprint_of({machine.cpu_model, machine.usable_cores, machine.memory_gib, machine.gpus});
  return machine;
}

}  // namespace feedrate
