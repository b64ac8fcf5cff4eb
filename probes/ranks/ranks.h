#pragma once

#include <functional>
#include <string>
#include <vector>

#include "probes/ranks/group.h"

namespace feedrate {

/// For what may include opening a large data set, or compiling a model.
constexpr double kPreparingRankSeconds = 3600;

/// The ranks of one tune, with what they know of each other. Use it from one thread.
class Ranks {
 public:
  /// Returns when all have joined.
  Ranks(std::unique_ptr<Board> board, int rank, int size, const Machine& machine);

  Group& group() { return group_; }
  bool leads() const { return group_.rank() == 0; }
  const std::string& host_of(int rank) const { return members_.at(rank).host; }
  const RankLayout& layout() const { return layout_; }
  /// How many share this rank's memory, itself included.
  int on_this_host() const;

  /// Runs `work`, and tells the others if it throws.
  void run(const std::function<void()>& work);

  /// A step with collectives must run equally often on all ranks. Within `work`, each such step
  /// asks may_step() first, which is false once any rank's work has ended. Returns whether this
  /// rank's was cut short so.
  bool in_lockstep(const std::function<void()>& work);
  bool may_step();
  /// The others may be waiting in a collective that this rank never entered.
  void step_failed() { step_failed_ = true; }

  struct Member {
    std::string host;
    std::string machine;
    /// Stands for the CPUs that it may use.
    std::string cpus;
  };

 private:
  Group group_;
  std::vector<Member> members_;
  RankLayout layout_;
  bool stopped_ = false;
  bool step_failed_ = false;
  double stepped_at_ = 0;
  double longest_step_seconds_ = 0;
};

/// Connects to the launch's TCPStore, or hosts it.
std::unique_ptr<Board> board_of(const Launch& launch);

}  // namespace feedrate
