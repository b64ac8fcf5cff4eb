#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace feedrate {

/// What was tuned.
struct Workload {
  /// Of `details`.
  std::string fingerprint;
  /// "builtin" or "command".
  std::string target;
  /// A line for people, such as "/data/train, 224 x 224 float32 on cuda, resnet50".
  std::string name;
  /// The data's path, or the command's program.
  std::string subject;
  std::optional<std::uint64_t> epoch_samples;
  /// A JSON object with everything that decides the speed, besides the machine and the settings.
  std::string details = "{}";
};

}  // namespace feedrate
