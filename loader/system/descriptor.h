#pragma once

#include <string_view>
#include <utility>

namespace feedrate {

/// Throws std::system_error for errno, with `action` as "cannot <action>: <cause>".
[[noreturn]] void throw_errno(std::string_view action);

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Descriptor read;
  Descriptor write;
};

/// Both ends close on exec.
Pipe make_pipe();

/// Drops what a careless parent leaked, such as GPU device files.
void close_descriptors_from(int first);

}  // namespace feedrate
