#include "probes/ranks/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "loader/system/affinity.h"
#include "loader/system/clock.h"
#include "loader/system/process.h"
#include "probes/targets/interrupt.h"
#include "probes/targets/openmp_mark.h"

namespace feedrate {

FEEDRATE_DEFINE_JSON(Ranks::Member, host, machine, cpus)

Ranks::Ranks(std::unique_ptr<Board> board, int rank, int size, const Machine& machine)
    : group_(std::move(board), rank, size) {
  const Member own{
      .host = machine.host, .machine = machine.fingerprint, .cpus = fingerprint_of(job_cpus())};
  const double seconds = 2 * joining_seconds() + 10;
  run([&] { group_.broadcast(group_.gather(own, seconds), seconds).get_to(members_); });

  std::map<std::string, std::multiset<std::string>> by_host;
  for (const Member& member : members_) {
    by_host[member.host].insert(member.machine);
  }
  std::multiset<std::multiset<std::string>> nodes;
  for (const auto& [host, machines] : by_host) {
    nodes.insert(machines);
  }
  const auto shares_cores = [&](const Member& member) {
    return member.host == own.host && member.cpus == own.cpus;
  };
  layout_ = {.count = size,
             .nodes = static_cast<int>(nodes.size()),
             .sharing_cores = static_cast<int>(std::ranges::count_if(members_, shares_cores)),
             .fingerprint = fingerprint_of(nodes)};
}

int Ranks::on_this_host() const {
  return static_cast<int>(std::ranges::count(members_, host_of(group_.rank()), &Member::host));
}

void Ranks::run(const std::function<void()>& work) try { work(); } catch (const Interrupted&) {
  group_.fail(
      fmt::format("rank {} was interrupted, or its Python code raised an error", group_.rank()));
  throw;
} catch (const std::exception& error) {
  group_.fail(fmt::format("rank {}: {}", group_.rank(), error.what()),
              dynamic_cast<const std::invalid_argument*>(&error) != nullptr);
  throw;
}

// Each rank votes before each step, and once more as its work ends. The first round with a no is
// the last, so all have stepped equally often whatever ended the work.
bool Ranks::in_lockstep(const std::function<void()>& work) {
  stopped_ = step_failed_ = false;
  stepped_at_ = 0;
  work();
  if (stopped_) {
    return true;
  }
  if (!step_failed_) {
    group_.all(false, kPreparingRankSeconds);
    return false;
  }
  try {
    group_.all(false, std::min(joining_seconds(), 15.0) + 5 * longest_step_seconds_);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "the step ran out of memory on this rank alone, and the others are stuck in it ({}); "
        "restart the job with smaller batches",
        error.what()));
  }
  return false;
}

bool Ranks::may_step() {
  if (stepped_at_ > 0) {
    longest_step_seconds_ = std::max(longest_step_seconds_, now_seconds() - stepped_at_);
  }
  stopped_ = stopped_ || !group_.all(true, kPreparingRankSeconds);
  stepped_at_ = now_seconds();
  return !stopped_;
}

std::unique_ptr<Board> board_of(const Launch& launch) {
  const auto make = reinterpret_cast<decltype(&feedrate_new_board)>(
      companion_function("feedrate-ranks.so", "feedrate_new_board"));
  remove_openmp_mark(getpid());
  try {
    return std::unique_ptr<Board>(make(launch, joining_seconds()));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "cannot meet the other ranks at {}:{} ({}); check MASTER_ADDR and MASTER_PORT, or give "
        "--ranks 1 to tune alone",
        launch.address, launch.port, error.what()));
  }
}

}  // namespace feedrate
