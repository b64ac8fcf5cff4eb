#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/study.h"

// Plain records of one `feedrate compare`.
namespace feedrate {

/// The name of the built-in loader on the files as they are. The others are measured against it.
constexpr const char* kOwnLibrary = "feedrate";

/// What a library needed before it could load.
struct Conversion {
  std::string format;
  double seconds = 0;
  double bytes = 0;
};

struct Entrant {
  std::string name;
  std::string title;
  std::string version;
  /// The version of torch in its environment.
  std::string torch;
  std::optional<Conversion> conversion;
  /// How its batches differ from the others', a sentence each.
  std::vector<std::string> differences;
  std::optional<std::int64_t> study;
  /// Its tuned settings, measured in turns with the other libraries'.
  Figure figure;
  /// Its rate over kOwnLibrary's.
  std::optional<Gain> ratio;
  /// Of the whole process tree: for one sample, and in all.
  std::optional<double> cpu_seconds;
  std::optional<double> memory_bytes;
  std::optional<double> first_batch_seconds;
};

struct Comparison {
  std::int64_t started = 0;
  Machine machine;
  Workload workload;
  std::string command_line;
  /// Of the workload's, those that were read.
  std::uint64_t samples = 0;
  /// The fastest first. Those that did not run are last, with the cause as their figure's failure.
  std::vector<Entrant> entrants;
  /// The same crops decoded from memory on all cores, and nothing else.
  Figure decoding_alone;
  std::vector<std::string> notes;
};

}  // namespace feedrate
