#include <c10/util/Logging.h>

#include <chrono>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "probes/ranks/c10d_board.h"

feedrate::Board* feedrate_new_board(const feedrate::Launch& launch, double seconds) {
  // It would log each failure that it also throws, with a backtrace.
  FLAGS_caffe2_log_level = c10::GLOG_FATAL;
  const c10d::TCPStoreOptions options{
      .port = static_cast<std::uint16_t>(launch.port),
      .isServer = launch.hosts,
      .waitWorkers = false,
      .timeout = std::chrono::milliseconds(static_cast<std::int64_t>(1000 * seconds)),
      .masterListenFd = launch.socket};
  try {
    return new feedrate::C10dBoard(c10::make_intrusive<c10d::TCPStore>(launch.address, options));
  } catch (const c10::Error& error) {
    throw std::runtime_error(error.what_without_backtrace());
  }
}
