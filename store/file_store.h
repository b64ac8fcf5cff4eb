#pragma once

#include <filesystem>
#include <memory>

#include "store/store.h"

namespace SQLite {
class Database;
}

namespace feedrate {

/// An SQLite file that any number of processes may share. Each write is one transaction.
class FileStore final : public Store {
 public:
  /// Makes the file and its folder if need be.
  static std::unique_ptr<FileStore> open(const std::filesystem::path& file);
  /// Null if nothing was ever stored there. Makes no file.
  static std::unique_ptr<FileStore> open_existing(const std::filesystem::path& file);

  FileStore(const std::filesystem::path& file, int flags);
  ~FileStore() override;

  Saved save(const Study& study) override;
  void each_study(const StudyFilter& filter,
                  const std::function<bool(Study)>& visit) const override;
  std::vector<Trial> trials(std::int64_t study) const override;
  std::vector<MachineSummary> machines() const override;

  /// Of the studies that each_study() visits. No record is read.
  std::vector<std::int64_t> ids(const StudyFilter& filter) const;

 private:
  std::filesystem::path file_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace feedrate
