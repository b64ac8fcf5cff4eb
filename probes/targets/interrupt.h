#pragma once

#include <exception>

namespace feedrate {

struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  const char* what() const noexcept override { return "interrupted"; }

  int signal;
};

/// From now on, SIGINT, SIGTERM and SIGHUP make the next check throw. A second one ends the
/// process.
void defer_interrupts();

void check_interrupt();

}  // namespace feedrate
