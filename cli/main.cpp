#include <exception>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/console.h"
#include "probes/targets/interrupt.h"

int main(int count, char** words) try {
  using namespace feedrate;
  const auto parsed = parse_arguments({words + 1, words + count});
  if (const auto* code = std::get_if<ExitCode>(&parsed)) {
    return *code;
  }
  const auto& arguments = std::get<Arguments>(parsed);
  const std::map<std::string, ExitCode (*)(const Arguments&)> subcommands{
      {"tune", tune_subcommand},       {"measure", measure_subcommand},
      {"best", best_subcommand},       {"machines", machines_subcommand},
      {"history", history_subcommand}, {"report", report_subcommand},
      {"doctor", doctor_subcommand},   {"scan", scan_subcommand},
      {"pack", pack_subcommand},       {"compare", compare_subcommand},
      {"serve", serve_subcommand},     {"merge", merge_subcommand}};
  return subcommands.at(arguments.subcommand)(arguments);
} catch (const feedrate::Interrupted& interrupt) {
  feedrate::say("interrupted");
  return 128 + interrupt.signal;
} catch (const std::invalid_argument& error) {
  feedrate::say(error.what());
  return feedrate::kWrongUsage;
} catch (const std::exception& error) {
  feedrate::say(error.what());
  return feedrate::kFailed;
}
