#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "probes/records/json.h"
#include "reports/layout.h"
#include "reports/units.h"
#include "service/data_jobs.h"

namespace feedrate {
namespace {

using Causes = std::vector<std::pair<std::string, std::string>>;

LoaderOptions options_of(const Arguments& arguments) {
  LoaderOptions options = with_flags({}, arguments.workload).loader;
  if (options.data.empty()) {
    throw std::invalid_argument(
        fmt::format("{0} needs data; see `feedrate {0} --help`", arguments.subcommand));
  }
  return options;
}

std::string amount(std::uint64_t count) { return amount_text(static_cast<double>(count)); }
std::string bytes(std::uint64_t count) { return bytes_text(static_cast<double>(count)); }

Json causes_json(const Causes& causes) {
  Json list = Json::array();
  for (const auto& [path, cause] : causes) {
    list.push_back({{"path", path}, {"cause", cause}});
  }
  return list;
}

std::string causes_text(const Causes& causes) {
  std::string text;
  for (const auto& [path, cause] : causes) {
    text += fmt::format("{}{}: {}\n", text.empty() ? "\n" : "", path, cause);
  }
  return text;
}

std::string scan_document(const Scan& scan) {
  Json json{{"kind", scan.kind},         {"samples", scan.samples},
            {"shards", scan.shards},     {"bytes", scan.bytes},
            {"classes", Json::array()},  {"unlabelled", scan.unlabelled},
            {"captions", scan.captions}, {"boxes", scan.boxes},
            {"columns", scan.columns},   {"formats", scan.formats},
            {"notes", scan.notes},       {"bad_files", causes_json(scan.bad_files)}};
  for (const auto& [name, count] : scan.classes) {
    json["classes"].push_back({{"name", name}, {"count", count}});
  }
  for (const auto& [name, spread] : {std::pair("file_bytes", scan.file_bytes),
                                     {"width", scan.widths},
                                     {"height", scan.heights}}) {
    json[name] = scan.formats.empty()
                     ? Json()
                     : Json{{"least", spread[0]}, {"median", spread[1]}, {"most", spread[2]}};
  }
  return to_line(json, 2) + '\n';
}

std::string classes_text(Scan scan) {
  constexpr std::size_t kListed = 6;
  const std::size_t all = scan.classes.size();
  if (all > kListed) {
    std::ranges::stable_sort(scan.classes, std::greater(),
                             [](const auto& each) { return each.second; });
    scan.classes.erase(scan.classes.begin() + 3, scan.classes.end() - 3);
  }
  std::vector<std::string> parts;
  parts.reserve(scan.classes.size());
  for (const auto& [name, count] : scan.classes) {
    parts.push_back(fmt::format("{}{} ({})", all > kListed && parts.size() == 3 ? "... " : "", name,
                                amount(count)));
  }
  return fmt::format("{}: {}", amount(all), fmt::join(parts, ", "));
}

std::string scan_text(const Scan& scan) {
  Rows rows{
      {"Data", scan.shards > 0 ? count_text(static_cast<double>(scan.shards), "shard") : scan.kind},
      {"Samples", fmt::format("{}, in {}", amount(scan.samples), bytes(scan.bytes))}};
  const auto add = [&](bool present, const char* name, const std::string& text) {
    if (present) {
      rows.push_back({name, text});
    }
  };
  add(!scan.classes.empty(), "Classes", classes_text(scan));
  add(scan.unlabelled > 0, "Unlabelled", amount(scan.unlabelled));
  add(scan.captions > 0, "Captions", amount(scan.captions));
  add(scan.boxes > 0, "Boxes", amount(scan.boxes));
  add(!scan.columns.empty(), "Columns", fmt::to_string(fmt::join(scan.columns, ", ")));
  std::vector<std::string> formats;
  formats.reserve(scan.formats.size());
  for (const auto& [name, count] : scan.formats) {
    formats.push_back(fmt::format("{} ({})", name, amount(count)));
  }
  const auto spread = [](const Spread& of, const auto& text) {
    return fmt::format("{} to {}, median {}", text(of[0]), text(of[2]), text(of[1]));
  };
  add(!formats.empty(), "Formats", fmt::to_string(fmt::join(formats, ", ")));
  add(!formats.empty(), "File size", spread(scan.file_bytes, bytes));
  add(!formats.empty(), "Width", spread(scan.widths, amount));
  add(!formats.empty(), "Height", spread(scan.heights, amount));
  add(true, "Bad files", scan.bad_files.empty() ? "none" : amount(scan.bad_files.size()));
  return table(rows) + notes_text(scan.notes) + causes_text(scan.bad_files);
}

}  // namespace

ExitCode scan_subcommand(const Arguments& arguments) {
  const Scan scan = scan_data(options_of(arguments), {.say = say, .on_progress = show_count});
  print(arguments.json ? scan_document(scan) : scan_text(scan));
  return scan.bad_files.empty() ? kDone : kFailed;
}

ExitCode pack_subcommand(const Arguments& arguments) {
  const PackFlags& flags = arguments.pack;
  const Packed packed = pack_data(options_of(arguments),
                                  {.out = flags.out,
                                   .max_side = flags.max_side,
                                   .recompress = flags.recompress,
                                   .quality = flags.quality,
                                   .shard_samples = flags.shard_samples},
                                  {.say = say, .on_progress = show_count});
  if (arguments.json) {
    print(to_line({{"out", flags.out},
                   {"samples", packed.samples},
                   {"shrunk", packed.shrunk},
                   {"shards", packed.shards},
                   {"bytes", packed.bytes},
                   {"bad_files", causes_json(packed.bad_files)}},
                  2) +
          '\n');
    return kDone;
  }
  print(fmt::format(
      "Packed {} into {} in {}, of {}{}.\n{}",
      count_text(static_cast<double>(packed.samples), "sample"),
      count_text(static_cast<double>(packed.shards), "shard"), flags.out, bytes(packed.bytes),
      flags.max_side || flags.recompress
          ? fmt::format("; {} were made smaller", amount(packed.shrunk))
          : "",
      packed.bad_files.empty() ? "" : "These were left out:" + causes_text(packed.bad_files)));
  return kDone;
}

}  // namespace feedrate
