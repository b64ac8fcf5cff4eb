#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "loader/system/descriptor.h"

namespace feedrate {

/// A regular file on a local disk. Failures throw BadFile with the cause alone.
class OpenFile {
 public:
  explicit OpenFile(const std::string& path);

  std::uint64_t size() const { return size_; }
  /// Stands for the file's state; never zero.
  std::uint64_t version() const { return version_; }
  void read(std::uint64_t offset, std::span<std::uint8_t> out) const;

 private:
  Descriptor descriptor_;
  std::uint64_t size_;
  std::uint64_t version_;
};

}  // namespace feedrate
