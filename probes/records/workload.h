#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace feedrate {

constexpr const char* kBuiltinTarget = "builtin";
constexpr const char* kDataLoaderTarget = "dataloader";
/// One that `feedrate compare` tuned.
constexpr const char* kLibraryTarget = "library";

/// What was tuned.
struct Workload {
  /// Of `details`, or of `key`.
  std::string fingerprint;
  /// One of the above, "function" or "command".
  std::string target;
  /// A line for people, such as "/data/train, 224 x 224 float32 on cuda, resnet50".
  std::string name;
  /// The data's path, the command's program, or the name of what a Python loader reads.
  std::string subject;
  std::optional<std::uint64_t> epoch_samples;
  /// A JSON object with everything that decides the speed, besides the machine and the settings.
  std::string details = "{}";
  /// The user's own name for it.
  std::optional<std::string> key;

  /// The key then stands in for the details, in `keyed_fingerprint`.
  void name_by(const std::string& user_key, const std::string& keyed_fingerprint) {
    key = user_key;
    name = user_key + ": " + name;
    fingerprint = keyed_fingerprint;
  }
};

}  // namespace feedrate
