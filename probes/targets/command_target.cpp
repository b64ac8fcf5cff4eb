#include "probes/targets/command_target.h"

#include <fmt/format.h>

#include <filesystem>
#include <regex>

#include "probes/records/json.h"

namespace feedrate {
namespace {

// The first word after any plain assignments. Whatever is harder to read is called "sh", so that
// no part of a secret can pass for the name.
std::string program_of(const std::string& command) {
  constexpr std::size_t kLongestStart = 2000;
  static const std::regex start(
      R"(^\s*(?:\w+=(?:[\w./:,@%+=-]*|'[^']*'|"[^"\\$`]*")\s+)*['"]?(?:[\w.~+-]*/)*([\w.+-]+)['"]?(?:\s|$))");
  const std::string head = command.substr(0, kLongestStart);
  std::smatch match;
  return std::regex_search(head, match, start) ? match.str(1) : "sh";
}

}  // namespace

CommandTarget::CommandTarget(const std::string& command, Log log, Patience patience)
    : conversation_(
          {.arguments = {"/bin/sh", "-c", command}, .log = std::move(log), .patience = patience}) {}

Outcome CommandTarget::probe(const Request& request) {
  return conversation_.ask(to_line({{"params", request.params}, {"seconds", request.seconds}}),
                           request.seconds);
}

// The same words run another program in another folder.
Workload command_workload(const std::string& command) {
  const std::string hash = fingerprint_of({command, std::filesystem::current_path().string()});
  const std::string program = program_of(command);
  const Json details{{"command_hash", hash}};
  return {.fingerprint = fingerprint_of(details),
          .target = "command",
          .name = fmt::format("the command {} ({})", program, hash),
          .subject = program,
          .details = to_line(details)};
}

}  // namespace feedrate
