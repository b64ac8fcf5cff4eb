// A stand-in for libnvidia-ml.so.1: two GPUs, and a third that MIG splits in two.
#include <array>
#include <cstdio>

namespace {

struct Device {
  const char* name;
  const char* uuid;
  unsigned long long gibibytes;
};

const std::array<Device, 5> kDevices{{{"Small GPU", "GPU-aa11-0000", 16},
                                      {"Large GPU", "GPU-bb22-0000", 80},
                                      {"Split GPU", "GPU-cc33-0000", 40},
                                      {"Split GPU MIG 1g.5gb", "MIG-dd44-0000", 5},
                                      {"Split GPU MIG 3g.20gb", "MIG-ee55-0000", 20}}};
const Device* const kSplit = &kDevices[2];
constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

template <class T>
int give(T* out, T value) {
  *out = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, 3U); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Device** device) {
  return give(device, &kDevices[index]);
}
int nvmlDeviceGetName(const Device* device, char* text, unsigned size) {
  return std::snprintf(text, size, "%s", device->name) < 0 ? 1 : 0;
}
int nvmlDeviceGetUUID(const Device* device, char* text, unsigned size) {
  return std::snprintf(text, size, "%s", device->uuid) < 0 ? 1 : 0;
}
int nvmlDeviceGetMemoryInfo(const Device* device, unsigned long long* total) {
  return give(total, device->gibibytes << 30);
}
int nvmlDeviceGetMaxMigDeviceCount(const Device* device, unsigned* count) {
  return give(count, device == kSplit ? 7U : 0U);
}
int nvmlDeviceGetMigDeviceHandleByIndex(const Device* /*device*/, unsigned slot,
                                        const Device** part) {
  return slot == 0 || slot == 2 ? give(part, kSplit + 1 + slot / 2) : kNotFound;
}
int nvmlDeviceGetUtilizationRates(const Device* device, unsigned* percent) {
  return device < kSplit ? give(percent, 42U) : kNotSupported;
}
}
// NOLINTEND(readability-identifier-naming)
