#pragma once

#include <functional>
#include <optional>
#include <string>

namespace feedrate {

constexpr int kMaxRanks = 65'536;

/// This process's place in a job of several, and where they meet.
struct Launch {
  int rank = 0;
  int size = 1;
  /// Its number on its own node.
  int local_rank = 0;
  std::string address;
  int port = 0;
  /// Whether this process runs the TCPStore. Under torchrun, the agent does.
  bool hosts = false;
  /// A listening socket for it, where it would otherwise take every interface.
  std::optional<int> socket;
};

using Environment = std::function<std::optional<std::string>(const char* name)>;

/// From the variables of torchrun or of srun. Absent for a process that is alone. Throws
/// std::invalid_argument.
std::optional<Launch> launch_in(const Environment& variable);

/// Of a Slurm host list such as "gpu[03-04,7],login".
std::string first_host(const std::string& list);

}  // namespace feedrate
