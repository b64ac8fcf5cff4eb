#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace feedrate {

enum ExitCode : std::uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kNothingStored = 3 };

/// The flags that describe a job on the built-in loader. Those not given are absent.
struct WorkloadFlags {
  std::optional<std::string> data;
  bool demo = false;
  std::optional<std::string> transform;
  std::optional<int> size;
  std::optional<std::string> dtype;
  std::optional<std::string> device;
  std::optional<std::string> model;
  std::optional<double> step_ms;
  std::vector<std::string> classes;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> max_pixels;
  std::optional<double> sample_timeout;
  std::optional<std::string> images;
  std::vector<std::string> where;
  std::optional<std::string> subset;
  std::optional<std::uint64_t> disk_cache;
  std::optional<std::uint64_t> decoded_cache;
  bool block_order = false;
  bool channels_last = false;
  bool no_shuffle = false;
  bool drop_last = false;
  bool apply_exif = false;
  bool skip_bad_files = false;

  bool operator==(const WorkloadFlags&) const = default;
};

/// The text of --workers and its like, by the setting's name.
using SettingFlags = std::map<std::string, std::optional<std::string>>;

struct TuneFlags {
  std::optional<std::string> command;
  std::vector<std::string> params;
  std::optional<std::string> baseline;
  std::optional<double> budget;
  std::optional<double> probe_timeout;
  std::optional<double> job_epochs;
  std::optional<std::uint64_t> epoch_samples;
  bool force = false;
  std::string output = "feedrate.json";
  std::optional<std::string> report;
  std::optional<std::string> log;
};

struct CompareFlags {
  std::vector<std::string> libraries;
  std::vector<std::string> pythons;
  std::optional<std::string> scratch;
  std::optional<std::uint64_t> samples;
  int rounds = 5;
};

struct MeasureFlags {
  std::optional<std::string> config;
  std::optional<double> seconds;
  std::optional<std::uint64_t> epochs;
};

struct PackFlags {
  std::string out;
  std::optional<int> max_side;
  bool recompress = false;
  int quality = 90;
  std::optional<std::uint32_t> shard_samples;
};

struct ServeFlags {
  std::string host = "127.0.0.1";
  int port = 8470;
  std::optional<std::string> token_file;
};

struct QueryFlags {
  std::optional<std::string> machine;
  std::string format = "text";
  std::optional<std::int64_t> study;
  std::optional<std::size_t> limit;
  bool overview = false;
  std::string output;
};

struct Arguments {
  std::string subcommand;
  bool json = false;
  std::string db;
  /// As they were given.
  std::vector<std::string> words;
  std::optional<int> ranks;
  std::optional<std::string> key;
  /// As it could be typed again, without the text of --command.
  std::string command_line;
  WorkloadFlags workload;
  SettingFlags settings;
  TuneFlags tune;
  CompareFlags compare;
  MeasureFlags measure;
  PackFlags pack;
  QueryFlags query;
  ServeFlags serve;
  std::vector<std::string> merged;
};

/// Gives an exit code instead if it has printed help or an error.
std::variant<Arguments, ExitCode> parse_arguments(std::vector<std::string> words);

}  // namespace feedrate
