#pragma once

#include <cstdint>
#include <optional>

#include "probes/records/config.h"
#include "probes/records/measurement.h"

namespace feedrate {

/// No length of time that a user gives may be longer.
constexpr double kMaxSeconds = 30 * 86400;

/// A cache of decoded images for each rank on this machine.
struct DecodedOffer {
  double bytes = 0;
  /// Of the data, what it holds.
  double share = 1;
  /// What an image takes on average.
  double sample_bytes = 0;
  int ranks = 1;
  /// The user asked for it, so every other probe is of a later epoch with it.
  bool in_use = false;
};

struct Request {
  Config params;
  /// How long to measure for, after warming up.
  double seconds = 1;
  /// Past this, an estimate is wanted more than whole batches.
  std::optional<double> limit_seconds;
  /// The probe may end early once it is clearly slower than this many samples a second.
  std::optional<double> give_up_below;
  /// The probe goes on, for up to three times as long, while its relative error is above this.
  std::optional<double> wanted_error;
  /// Run this many whole epochs, start-up included, whatever they take.
  std::optional<std::uint64_t> epochs;
  /// Repeat the step on one batch, as if the loader were perfect.
  bool replay = false;
  /// Probe with this cache: full, or as the first epoch fills it.
  std::optional<DecodedOffer> decoded;
  std::optional<bool> first_epoch;
};

/// For a measurement outside a search. A run of a stated length is real to its end. With none, it
/// is a short probe, which has no others to average out a stall.
inline Request lone_request(std::optional<double> seconds, std::optional<std::uint64_t> epochs) {
  return seconds || epochs ? Request{.seconds = seconds.value_or(1), .epochs = epochs}
                           : Request{.limit_seconds = 10, .wanted_error = 0.025};
}

constexpr const char* kNoMemory = "it would not fit in memory";

/// Something to tune: give it settings, get a measurement or a failure.
class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  virtual Outcome probe(const Request& request) = 0;

  /// Why these settings must never be tried, such as kNoMemory.
  virtual std::optional<std::string> misfit(const Config& /*config*/) const { return std::nullopt; }

  /// False for settings that the probes so far show can gain nothing. They may be a baseline.
  virtual bool worth_trying(const Config& /*config*/) const { return true; }

  /// Whether it has a step that Request::replay can time alone.
  virtual bool can_replay() const { return false; }

  /// This many like it run in the same memory, so misfit() may count on a share alone.
  virtual void share_memory(int /*ranks*/) {}

  /// The decoded cache that the job has, or that there is memory for beside these settings.
  virtual std::optional<DecodedOffer> decoded_offer(const Config& /*config*/) const {
    return std::nullopt;
  }
};

}  // namespace feedrate
