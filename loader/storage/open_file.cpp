#include "loader/storage/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "loader/bad_file.h"
#include "loader/system/hash.h"

namespace feedrate {

// Without O_NONBLOCK, opening a named pipe would wait for ever.
OpenFile::OpenFile(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!descriptor_ || fstat(descriptor_.get(), &status) != 0) {
    throw BadFile(strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) {
    throw BadFile("it is not a regular file");
  }
  size_ = status.st_size;
  version_ = hash_of(std::array{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}) | 1;
}

void OpenFile::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  if (!read_at(descriptor_.get(), out.data(), out.size(), offset)) {
    throw BadFile(errno != 0 ? strerror(errno) : "it shrank while it was read");
  }
}

}  // namespace feedrate
