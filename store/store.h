#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tuner/study.h"

namespace SQLite {
class Database;
}

namespace feedrate {

/// Absent fields match anything.
struct StudyFilter {
  std::optional<std::int64_t> id;
  /// A fingerprint, the start of one, or a host name. A host stands for the machines it has been.
  std::optional<std::string> machine;
  std::optional<std::string> workload;
  std::optional<std::string> question;
  std::optional<std::string> target;
  std::optional<std::string> subject;
  bool finished_only = false;
};

/// Studies in an SQLite file that any number of processes may share. Each write is one
/// transaction. Failures throw std::runtime_error, naming the file. Not thread-safe.
class Store {
 public:
  /// Makes the file and its folder if need be.
  static Store open(const std::filesystem::path& file);
  /// Absent if nothing was ever stored there. Makes no file.
  static std::optional<Store> open_existing(const std::filesystem::path& file);

  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();

  /// Adds the study or brings it up to date, with the trials that are not stored yet. Returns its
  /// id.
  std::int64_t save(const Study& study);

  /// Visits matching studies, without their trials, newest first, until `visit` returns false.
  void each_study(const StudyFilter& filter, const std::function<bool(Study)>& visit) const;
  std::vector<Trial> trials(std::int64_t study) const;

  /// Most recently used first.
  std::vector<MachineSummary> machines() const;

 private:
  Store(const std::filesystem::path& file, int flags);

  std::filesystem::path file_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace feedrate
