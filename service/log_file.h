#pragma once

#include <filesystem>
#include <string_view>

#include "loader/system/descriptor.h"

namespace feedrate {

/// A target's output. The file is made at the first write, for its owner's eyes alone, since a
/// command may print secrets. A log that cannot be written stops nothing.
class LogFile {
 public:
  explicit LogFile(std::filesystem::path path) : path_(std::move(path)) {}

  void write(std::string_view text);

  bool used() const { return static_cast<bool>(file_); }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor file_;
  std::size_t bytes_ = 0;
};

}  // namespace feedrate
