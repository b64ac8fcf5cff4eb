#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "loader/system/descriptor.h"

namespace feedrate {

/// A new folder for its owner's eyes alone, which goes with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent) {
    std::string name = std::filesystem::absolute(parent) / "feedrate-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw_errno("make a scratch folder in " + parent.string());
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {  // NOLINT(bugprone-exception-escape): only for lack of memory
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace feedrate
