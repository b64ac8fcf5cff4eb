#include "probes/ranks/launch.h"

#include <fmt/format.h>

#include <stdexcept>

#include "loader/text.h"

namespace feedrate {
namespace {

constexpr int kMaxPort = 65'535;

int number_in(const Environment& variable, const char* name, int low, int high,
              std::optional<int> usual = {}) {
  const auto text = variable(name);
  const auto number = text ? number_of<int>(*text) : usual;
  if (!number || number < low || number > high) {
    throw std::invalid_argument(fmt::format(
        "this looks like one rank of several, but {} is {}, not a number from {} to {}; set it, or "
        "give --ranks 1 to tune alone",
        name, text ? "'" + *text + "'" : "unset", low, high));
  }
  return *number;
}

// Below the ports that Linux hands out, and apart for jobs and steps that share a node.
int slurm_port(const Environment& variable) {
  const auto part = [&](const char* name) {
    return number_of<std::uint32_t>(variable(name).value_or("")).value_or(0);
  };
  return static_cast<int>(20'000 + (part("SLURM_JOB_ID") * 31 + part("SLURM_STEP_ID")) % 9'000);
}

}  // namespace

std::string first_host(const std::string& list) {
  std::string host;
  for (std::size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      host += list[at];
      continue;
    }
    host += list.substr(at + 1, list.find_first_of("-,]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return host;
}

// SLURM_NTASKS is set in a batch script too, which is one process. A step's count is not.
std::optional<Launch> launch_in(const Environment& variable) {
  const bool torch = variable("WORLD_SIZE") && variable("RANK");
  const int size =
      number_in(variable, torch ? "WORLD_SIZE" : "SLURM_STEP_NUM_TASKS", 1, kMaxRanks, 1);
  if (size == 1) {
    return std::nullopt;
  }
  Launch launch{
      .rank = number_in(variable, torch ? "RANK" : "SLURM_PROCID", 0, size - 1),
      .size = size,
      .local_rank = number_in(variable, variable("LOCAL_RANK") ? "LOCAL_RANK" : "SLURM_LOCALID", 0,
                              size - 1, 0),
      .address = variable("MASTER_ADDR")
                     .value_or(first_host(variable("SLURM_STEP_NODELIST").value_or(""))),
      .port = number_in(variable, "MASTER_PORT", 1, kMaxPort,
                        torch ? std::nullopt : std::optional(slurm_port(variable)))};
  if (launch.address.empty()) {
    throw std::invalid_argument(
        "this looks like one rank of several, but MASTER_ADDR is unset; set it to rank 0's host, "
        "or give --ranks 1 to tune alone");
  }
  launch.hosts = launch.rank == 0 && variable("TORCHELASTIC_USE_AGENT_STORE") != "True";
  return launch;
}

}  // namespace feedrate
