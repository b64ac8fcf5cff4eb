#pragma once

#include <csignal>
#include <ctime>

namespace feedrate {

/// While it lives, a write on this thread to a reader that has gone fails, and kills nothing.
class QuietPipes {
 public:
  QuietPipes() {
    sigemptyset(&pipe_signal_);
    sigaddset(&pipe_signal_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal_, &before_);
  }
  QuietPipes(const QuietPipes&) = delete;
  QuietPipes& operator=(const QuietPipes&) = delete;
  ~QuietPipes() {
    const timespec now{};
    sigtimedwait(&pipe_signal_, nullptr, &now);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_signal_{};
  sigset_t before_{};
};

}  // namespace feedrate
