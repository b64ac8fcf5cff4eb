#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "probes/ranks/launch.h"

namespace feedrate {

/// Keys and values that all ranks share. No call waits for another rank. Safe from any thread.
class Board {
 public:
  Board() = default;
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  virtual ~Board() = default;

  virtual void set(const std::string& key, const std::string& value) = 0;
  virtual std::optional<std::string> find(const std::string& key) = 0;
  /// To a counter that starts at zero. Gives the sum.
  virtual std::int64_t add(const std::string& key, std::int64_t amount) = 0;
  virtual void erase(const std::string& key) = 0;
};

}  // namespace feedrate

/// c10d's TCPStore. It is in feedrate-ranks.so, so that a process that is alone never loads
/// LibTorch. Throws std::runtime_error.
extern "C" feedrate::Board* feedrate_new_board(const feedrate::Launch& launch, double seconds);
