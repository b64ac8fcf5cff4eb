#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "loader/bad_file.h"
#include "loader/storage/read_file.h"
#include "loader/system/environment.h"
#include "loader/text.h"
#include "probes/records/json.h"
#include "service/http/server.h"
#include "service/paths.h"
#include "service/stores.h"

namespace feedrate {
namespace {

std::string token_of(const ServeFlags& flags) try {
  if (!flags.token_file) {
    return std::string(trimmed(from_environment("FEEDRATE_TOKEN").value_or("").string()));
  }
  std::vector<std::uint8_t> buffer;
  const auto bytes = read_file(*flags.token_file, buffer, 4096);
  const std::string token(trimmed(std::string(bytes.begin(), bytes.end())));
  return token.empty() ? throw BadFile("it is empty") : token;
} catch (const BadFile& error) {
  throw std::invalid_argument(
      fmt::format("cannot read the token from {}: {}", flags.token_file.value(), error.what()));
}

}  // namespace

ExitCode serve_subcommand(const Arguments& arguments) {
  const ServeFlags& flags = arguments.serve;
  if (is_server(arguments.db)) {
    throw std::invalid_argument("a server keeps its store in a file; name one with --db");
  }
  serve({.store = arguments.db, .host = flags.host, .port = flags.port, .token = token_of(flags)},
        [&](const std::string& url) {
          print((arguments.json ? to_line({{"url", url}, {"store", arguments.db}}) : url) + '\n');
          say(fmt::format("serving {}; Ctrl-C stops it", arguments.db));
        });
  return kDone;
}

ExitCode merge_subcommand(const Arguments& arguments) {
  const auto& named = arguments.merged;
  const auto [changed, unchanged, refused] =
      merge_stores(named.empty() ? std::vector<std::string>{own_store_path()} : named, arguments.db,
                   {.say = say, .on_progress = show_count});
  print(arguments.json
            ? to_line({{"changed", changed}, {"unchanged", unchanged}, {"refused", refused}}) + '\n'
            : fmt::format("Merged into {}: {} added or brought up to date, {} there already{}.\n",
                          arguments.db, changed, unchanged,
                          refused > 0 ? fmt::format(", {} refused", refused) : ""));
  return refused > 0 ? kFailed : kDone;
}

}  // namespace feedrate
