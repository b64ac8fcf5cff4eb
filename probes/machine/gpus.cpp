#include "probes/machine/gpus.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>

namespace feedrate {

template <class... Arguments>
bool Gpus::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(
      library_ != nullptr ? dlsym(library_, name) : nullptr);
  return function != nullptr && function(arguments...) == 0;
}

Gpus::Gpus() : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY)), started_(call("nvmlInit_v2")) {
  unsigned count = 0;
  if (!started_ || !call("nvmlDeviceGetCount_v2", &count)) {
    return;
  }
  std::vector<Handle> all;
  for (unsigned index = 0; index < count; ++index) {
    // This fails for a GPU that the job's control group may not use, which CUDA skips too.
    if (Handle device = nullptr; call("nvmlDeviceGetHandleByIndex_v2", index, &device)) {
      all.push_back(device);
    }
  }
  if (const char* wanted = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream entries(wanted);
    for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
      const auto device = find(entry, all);
      if (!device) {
        break;  // as CUDA does
      }
      visible_.push_back(*device);
    }
  } else {
    visible_ = all;
  }
  // Of a GPU that is split by MIG, CUDA uses the first instance.
  for (Handle& device : visible_) {
    if (const auto parts = instances(device); !parts.empty()) {
      device = parts.front();
    }
  }
}

Gpus::~Gpus() {
  if (started_) {
    call("nvmlShutdown");
  }
}

std::string Gpus::text(const char* name, Handle device) const {
  std::array<char, 96> buffer{};
  call(name, device, buffer.data(), static_cast<unsigned>(buffer.size()));
  return buffer.data();
}

std::vector<Gpus::Handle> Gpus::instances(Handle device) const {
  std::vector<Handle> found;
  unsigned slots = 0;
  call("nvmlDeviceGetMaxMigDeviceCount", device, &slots);
  for (unsigned slot = 0; slot < slots; ++slot) {
    if (Handle part = nullptr; call("nvmlDeviceGetMigDeviceHandleByIndex", device, slot, &part)) {
      found.push_back(part);
    }
  }
  return found;
}

// An entry is an index, or the start of a GPU's or a MIG instance's UUID.
std::optional<Gpus::Handle> Gpus::find(const std::string& entry,
                                       const std::vector<Handle>& all) const {
  if (std::size_t index = 0;
      std::from_chars(entry.data(), entry.data() + entry.size(), index).ec == std::errc{}) {
    return index < all.size() ? std::optional(all[index]) : std::nullopt;
  }
  std::vector<Handle> matches;
  for (Handle device : all) {
    auto family = instances(device);
    family.push_back(device);
    std::ranges::copy_if(family, std::back_inserter(matches), [&](Handle member) {
      return !entry.empty() && text("nvmlDeviceGetUUID", member).starts_with(entry);
    });
  }
  return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

std::vector<Gpu> Gpus::list() const {
  std::vector<Gpu> gpus;
  for (Handle device : visible_) {
    std::array<unsigned long long, 3> total_free_used{};
    call("nvmlDeviceGetMemoryInfo", device, total_free_used.data());
    gpus.push_back({.model = text("nvmlDeviceGetName", device),
                    .memory_gib = static_cast<int>(
                        std::round(static_cast<double>(total_free_used[0]) * 0x1p-30))});
  }
  return gpus;
}

std::optional<double> Gpus::utilization(std::size_t index) const {
  std::array<unsigned, 2> gpu_and_memory{};
  if (index >= visible_.size() ||
      !call("nvmlDeviceGetUtilizationRates", visible_[index], gpu_and_memory.data())) {
    return std::nullopt;
  }
  return gpu_and_memory[0] / 100.0;
}

}  // namespace feedrate
