#include "probes/targets/interrupt.h"

#include <csignal>
#include <initializer_list>

namespace feedrate {
namespace {

volatile std::sig_atomic_t received = 0;

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) {
    sigaction(signal, &action, nullptr);
  }
  // Under nohup it stays ignored.
  if (struct sigaction before{};
      sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
    sigaction(SIGHUP, &action, nullptr);
  }
}

void check_interrupt() {
  if (received != 0) {
    throw Interrupted(received);
  }
}

}  // namespace feedrate
