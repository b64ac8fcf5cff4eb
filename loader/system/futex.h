#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

// std::atomic::wait has no timeout and does not work between processes.
namespace feedrate {

/// Sleeps while `word` holds `expected`, for at most `seconds`. May return early.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, double seconds) {
  const auto whole = static_cast<std::time_t>(seconds);
  const timespec timeout{
      .tv_sec = whole, .tv_nsec = static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &timeout, nullptr, 0);
}

inline void futex_wake(std::atomic<std::uint32_t>& word, int sleepers) {
  syscall(SYS_futex, &word, FUTEX_WAKE, sleepers, nullptr, nullptr, 0);
}

}  // namespace feedrate
