#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "probes/ranks/board.h"
#include "probes/records/json.h"

namespace feedrate {

/// How long ranks wait for each other to begin: 120 s, or $FEEDRATE_RANK_TIMEOUT.
double joining_seconds();

/// The ranks of one tune. All make the same calls in the same order, and each call has keys of its
/// own. A call throws if it outlasts its `seconds`, or once any rank has failed or gone silent.
/// Use it from one thread.
class Group {
 public:
  Group(std::unique_ptr<Board> board, int rank, int size);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Gives every rank rank 0's `value`.
  Json broadcast(const Json& value, double seconds);
  /// Gives rank 0 every rank's `value`, and the others nothing.
  std::vector<Json> gather(const Json& value, double seconds);
  /// Whether every rank said `yes`. They return together.
  bool all(bool yes, double seconds);

  /// Makes the other ranks' calls throw with this cause, unless one has failed before.
  void fail(const std::string& cause, bool bad_input = false) noexcept;

 private:
  std::string key(const std::string& name) const { return prefix_ + name; }
  std::string await(const std::string& name, double seconds, const std::string& whom);
  void throw_if_failed();
  void beat(const std::stop_token& stop);

  std::unique_ptr<Board> board_;
  int rank_;
  int size_;
  std::string prefix_;
  std::uint64_t calls_ = 0;
  std::optional<std::string> last_vote_;
  std::jthread heart_;
};

}  // namespace feedrate
