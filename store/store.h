#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tuner/study.h"

namespace feedrate {

/// Absent fields match anything.
struct StudyFilter {
  /// Keeps only the newest finished study of each, leaving out those of comparisons.
  enum class Best : std::uint8_t { kOfWorkload, kOfMachineAndWorkload };

  std::optional<std::int64_t> id;
  /// A fingerprint, the start of one, or a host name. A host stands for the machines it has been.
  std::optional<std::string> machine;
  std::optional<std::string> workload;
  std::optional<std::string> question;
  std::optional<std::string> target;
  std::optional<std::string> subject;
  /// Only those that come after this study in the order.
  std::optional<std::int64_t> before;
  bool finished_only = false;
  std::optional<Best> best;
  /// Leaves out the results' landscapes, which are most of a record.
  bool brief = false;
};

/// The store works, but will not take this study.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Where studies are kept. Failures throw std::runtime_error, naming it. Not thread-safe.
class Store {
 public:
  struct Saved {
    std::int64_t id;
    bool changed;
  };

  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Adds the study, or brings it up to date with the trials that are not stored yet. One that has
  /// ended never changes, and none goes back to fewer trials.
  virtual Saved save(const Study& study) = 0;

  /// Visits matching studies, without their trials, newest first, until `visit` returns false.
  virtual void each_study(const StudyFilter& filter,
                          const std::function<bool(Study)>& visit) const = 0;
  virtual std::vector<Trial> trials(std::int64_t study) const = 0;

  /// Most recently used first.
  virtual std::vector<MachineSummary> machines() const = 0;
};

}  // namespace feedrate
