#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <regex>

#include "loader/storage/location.h"
#include "loader/text.h"
#include "probes/records/config.h"
#include "probes/targets/python_target.h"
#include "reports/units.h"
#include "service/paths.h"

namespace feedrate {
namespace {

// CLI11's own range check lets NaN through, and prints its bounds at full length.
CLI::Validator between(double low, double high) {
  return {[=](const std::string& text) {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            const bool fine = !text.empty() && *end == '\0' && value >= low && value <= high;
            return fine ? ""
                        : "expected a number from " + amount_text(low) + " to " +
                              amount_text(high) + ", not '" + text + "'";
          },
          ""};
}

void add_duration(CLI::App& app, const char* name, std::optional<double>& seconds, double least,
                  const char* help) {
  const std::map<std::string, double> units{{"ms", 0.001}, {"s", 1},    {"sec", 1},
                                            {"m", 60},     {"min", 60}, {"h", 3600}};
  app.add_option(name, seconds, help)
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(between(least, kMaxSeconds))
      ->type_name("TIME");
}

void add_settings(CLI::App& app, SettingFlags& settings, bool ranges) {
  const auto add = [&](const char* flag, const char* name, const std::string& help,
                       const char* searched, const char* fixed) {
    app.add_option(flag, settings[name], help + " [" + (ranges ? searched : fixed) + "]")
        ->type_name(ranges ? "VALUES" : "VALUE")
        ->group(ranges ? "Settings (one value, a list such as 2,4,8, or a range such as 0..16)"
                       : "Settings");
  };
  add("--workers", kWorkers, "Worker processes", "0 to four a core", "one a core");
  add("--batch-size", kBatchSize, "Samples a batch", "16..512, doubling", "64");
  add("--prefetch", kPrefetch, "Batches in flight, in total", "1..16", "2");
  add("--pin-memory", kPinMemory, "Page-lock batches for the GPU", "false,true", "false");
  add("--reads", kReads, "Requests in flight, for remote data", "4 to 512, doubling", "32");
}

template <class T>
CLI::Option* add_value(CLI::App& command, const char* name, T& value, const char* type,
                       const char* help) {
  return command.add_option(name, value, help)->type_name(type)->group("Workload");
}

void add_switch(CLI::App& command, const char* name, bool& value, const char* help) {
  command.add_flag(name, value, help)->group("Workload");
}

// CLI11's own sizes refuse 1.5G.
void add_size(CLI::App& command, const char* name, std::optional<std::uint64_t>& bytes,
              const char* help) {
  add_value(command, name, bytes, "SIZE", help)->transform([](const std::string& text) {
    std::smatch parts;
    const std::string lower = lower_case(text.substr(0, 40));
    if (!std::regex_match(lower, parts, std::regex(R"(0|(\d{1,6}(?:\.\d+)?) ?([kmgt])(?:i?b)?)"))) {
      throw CLI::ValidationError("expected a size such as 500M or 1.5G, not '" + text + "'");
    }
    const double count =
        parts[1].matched ? std::stod(parts[1]) * std::pow(1024, std::string(" kmgt").find(parts[2]))
                         : 0;
    return std::to_string(static_cast<std::uint64_t>(count));
  });
}

void add_data(CLI::App& command, WorkloadFlags& flags) {
  command.add_option("DATA", flags.data,
                     "Class folders, .tar shards, a manifest or COCO's .json; a path or a URL");
  add_value(command, "--images", flags.images, "DIR", "Where a manifest's or COCO's images are");
  add_value(command, "--classes", flags.classes, "A,B",
            "The classes to read, in label order [all, sorted]")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_value(command, "--where", flags.where, "TEST",
            "Only rows for which this holds, such as 'score>=0.3'")
      ->allow_extra_args(false);
  add_value(command, "--subset", flags.subset, "RANGES", "Only these samples, such as 0..999,2000");
  add_size(command, "--disk-cache", flags.disk_cache,
           "Keep remote data in a disk cache of this size");
  add_switch(command, "--apply-exif", flags.apply_exif,
             "Turn images as their EXIF orientation says");
  add_value(command, "--max-pixels", flags.max_pixels, "N", "Refuse larger images [178956970]")
      ->check(between(1, 1e12));
}

void add_workload(CLI::App& command, WorkloadFlags& flags) {
  add_data(command, flags);
  command.add_flag("--demo", flags.demo, "Use generated photos")->excludes("DATA");
  add_value(command, "--transform", flags.transform, "NAME",
            "train, eval, none, or a JSON list of transforms [train]");
  add_value(command, "--size", flags.size, "N",
            "The side of the images that train and eval make [224]");
  add_value(command, "--dtype", flags.dtype, "NAME",
            "float32, float16, bfloat16 or uint8 [float32]");
  add_value(command, "--device", flags.device, "NAME", "auto, cpu, cuda or cuda:N [auto]");
  add_value(command, "--model", flags.model, "NAME",
            "Train resnet18, resnet50 or small on the batches");
  add_value(command, "--step-ms", flags.step_ms, "MS",
            "Or sleep this long a batch, as a wait for a GPU does")
      ->excludes("--model");
  add_value(command, "--seed", flags.seed, "N", "Of the order and the augmentations [0]")
      ->check(between(0, 1e19));
  add_switch(command, "--channels-last", flags.channels_last, "Lay tensors out as NHWC");
  add_switch(command, "--no-shuffle", flags.no_shuffle, "Keep the files' order");
  add_switch(command, "--block-order", flags.block_order,
             "Shuffle so that remote shards need fewer requests");
  add_switch(command, "--drop-last", flags.drop_last, "Drop each epoch's partial batch");
  add_size(command, "--decoded-cache", flags.decoded_cache,
           "Keep decoded images in this much memory");
  add_switch(command, "--skip-bad-files", flags.skip_bad_files,
             "Let another sample stand in for a bad file");
  add_value(command, "--sample-timeout", flags.sample_timeout, "SECONDS",
            "Replace a worker that spends this long on a sample [60]")
      ->check(between(0.01, 1e6));
}

void add_data_tools(CLI::App& app, Arguments& arguments) {
  WorkloadFlags& data = arguments.workload;
  CLI::App& scan =
      *app.add_subcommand("scan", "Decode every image: count them, and list the bad ones");
  add_data(scan, data);
  scan.footer("It exits with 1 if a file is bad.");

  PackFlags& flags = arguments.pack;
  CLI::App& pack =
      *app.add_subcommand("pack", "Write WebDataset shards, mixed across classes, and an index");
  add_data(pack, data);
  pack.add_option("OUT", flags.out, "A new or empty folder")->required();
  pack.add_option("--max-side", flags.max_side, "Store larger images as JPEGs of this longer side")
      ->type_name("N")
      ->check(between(1, 16384));
  pack.add_flag("--recompress", flags.recompress,
                "Store any image as a JPEG where that is smaller, and so quicker to decode");
  const CLI::Option* quality = pack.add_option("--quality", flags.quality, "Of those JPEGs [90]")
                                   ->type_name("N")
                                   ->check(between(1, 100));
  pack.callback([quality, &flags] {
    if (!quality->empty() && !flags.max_side && !flags.recompress) {
      throw CLI::RequiresError("--quality", "--max-side or --recompress");
    }
  });
  pack.add_option("--shard-samples", flags.shard_samples,
                  "At most this many in a shard [about 128 MiB]")
      ->type_name("N")
      ->check(between(1, 1e6));
  add_value(pack, "--seed", data.seed, "N", "Of the order [0]")->check(between(0, 1e19));
  add_switch(pack, "--no-shuffle", data.no_shuffle, "Keep the files' order");
  add_switch(pack, "--skip-bad-files", data.skip_bad_files, "Leave bad files out");
}

void add_study_flags(CLI::App& command, TuneFlags& flags) {
  command.add_option("--report", flags.report, "Write an HTML report here")->type_name("FILE");
  command.add_flag("--force", flags.force, "Tune even if an answer is stored");
  add_duration(command, "--probe-timeout", flags.probe_timeout, 0.1,
               "Call a probe hung after this long [learnt from the probes]");
  command.add_option("--log", flags.log, "Keep the target's other output here")->type_name("FILE");
}

void add_compare(CLI::App& app, Arguments& arguments) {
  CompareFlags& flags = arguments.compare;
  CLI::App& compare =
      *app.add_subcommand("compare", "Tune each installed loading library, and rank them");
  add_workload(compare, arguments.workload);
  // Only the built-in loader has these.
  for (const char* name :
       {"--disk-cache", "--decoded-cache", "--apply-exif", "--seed", "--channels-last",
        "--no-shuffle", "--drop-last", "--skip-bad-files", "--sample-timeout"}) {
    compare.remove_option(compare.get_option(name));
  }
  compare
      .add_option("--libraries", flags.libraries, "Only these, such as feedrate,pillow,dali [all]")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  compare.add_option("--python", flags.pythons, "Look for libraries in this interpreter too")
      ->type_name("FILE")
      ->allow_extra_args(false);
  compare.add_option("--batch-size", arguments.settings[kBatchSize], "Samples a batch [64]")
      ->type_name("N");
  compare
      .add_option("--workers", arguments.settings[kWorkers],
                  "Processes or threads to try [1 to two a core]")
      ->type_name("VALUES");
  compare.add_option("--prefetch", arguments.settings[kPrefetch], "Depths to try [2,4,8]")
      ->type_name("VALUES");
  compare.add_option("--samples", flags.samples, "Read this many of the samples [about 512 MiB]")
      ->type_name("N")
      ->check(between(1, 1e7));
  compare.add_option("--scratch", flags.scratch, "Convert data in this folder [$TMPDIR]")
      ->type_name("DIR");
  add_duration(compare, "--budget", arguments.tune.budget, 1, "To tune each library [10s]");
  compare.add_option("--rounds", flags.rounds, "Turns that each takes in the ranking [5]")
      ->type_name("N")
      ->check(between(2, 1000));
  add_study_flags(compare, arguments.tune);
}

void add_tune(CLI::App& app, Arguments& arguments) {
  TuneFlags& flags = arguments.tune;
  CLI::App& tune = *app.add_subcommand("tune", "Find the loader settings for a long job");
  add_workload(tune, arguments.workload);
  add_settings(tune, arguments.settings, true);
  tune.get_option("DATA")->description(tune.get_option("DATA")->get_description() +
                                       ". Or FILE.py:NAME for a Dataset, DataLoader or function");
  add_duration(tune, "--budget", flags.budget, 1,
               "How long to take, such as 30s or 2m [60s; from 15s for FILE.py:NAME]");
  tune.add_option("-o,--output", flags.output, "Write the config here [feedrate.json]")
      ->type_name("FILE");
  add_study_flags(tune, flags);
  tune.add_option("--key", arguments.key, "Name the workload; a stored answer then returns at once")
      ->type_name("NAME");
  tune.add_option("--baseline", flags.baseline,
                  "The settings in use today, such as workers=4,prefetch=2")
      ->type_name("SETTINGS");
  tune.add_option("--job-epochs", flags.job_epochs,
                  "The long job's length, to state the time saved")
      ->type_name("N")
      ->check(between(0.001, 1e9));

  const char* group = "Your own program as the target";
  CLI::Option* command = tune.add_option("--command", flags.command,
                                         "A shell command that answers probes in JSON lines")
                             ->type_name("CMD")
                             ->group(group);
  tune.add_option("--param", flags.params, "A setting to search, such as workers=0..16")
      ->type_name("NAME=VALUES")
      ->group(group);
  tune.add_option("--epoch-samples", flags.epoch_samples, "Samples an epoch, for --job-epochs")
      ->type_name("N")
      ->check(between(1, 1e15))
      ->group(group);
  tune.callback([&tune, &arguments, command] {
    const bool script = names_a_script(arguments.workload.data.value_or(""));
    for (const CLI::Option* option : tune.get_options()) {
      const bool builtin = option->get_group() == "Workload" || option->get_positional() ||
                           option->check_lname("demo") || option->check_lname("key");
      if (!option->empty() && builtin && !command->empty()) {
        throw CLI::ExcludesError("--command", option->get_name());
      }
      const bool scripts_too = option->check_lname("step-ms") || option->check_lname("device") ||
                               option->check_lname("param");
      if (!option->empty() && script && option->get_group() == "Workload" && !scripts_too) {
        throw CLI::ExcludesError("FILE.py:NAME", option->get_name());
      }
      if (!option->empty() && option->get_group() == command->get_group() && command->empty() &&
          !(script && scripts_too)) {
        throw CLI::RequiresError(option->get_name(), "--command");
      }
    }
  });
}

void add_measure(CLI::App& app, Arguments& arguments) {
  CLI::App& measure =
      *app.add_subcommand("measure", "Time one setting, in a short probe or a long run");
  add_workload(measure, arguments.workload);
  add_settings(measure, arguments.settings, false);
  measure
      .add_option("--config", arguments.measure.config, "Run this config; other flags override it")
      ->type_name("FILE");
  add_duration(measure, "--seconds", arguments.measure.seconds, 0.01,
               "Measure this long, after warming up [1]");
  measure
      .add_option("--epochs", arguments.measure.epochs, "Or run whole epochs, start-up included")
      ->type_name("N")
      ->check(between(1, 1e6))
      ->excludes("--seconds");
}

void add_queries(CLI::App& app, Arguments& arguments) {
  QueryFlags& flags = arguments.query;
  CLI::App& best =
      *app.add_subcommand("best", "Show the newest stored answer that matches the flags given");
  add_workload(best, arguments.workload);
  add_settings(best, arguments.settings, false);
  for (CLI::Option* option : best.get_options()) {
    option->description(
        std::regex_replace(option->get_description(), std::regex(R"( \[.*\]$)"), ""));
  }
  best.add_option("--key", arguments.key, "Only studies that were given this key")
      ->type_name("NAME");
  best.add_option("--machine", flags.machine, "A fingerprint or a host name [this machine]")
      ->type_name("ID|HOST");
  best.add_option("--format", flags.format, "How to print it [text]")
      ->check(CLI::IsMember({"text", "json", "env", "python"}));

  app.add_subcommand("machines", "List the machines that have studies");

  CLI::App& history = *app.add_subcommand("history", "List the stored studies, newest first");
  history.add_option("DATA", arguments.workload.data, "Only those of this data");
  history.add_option("--machine", flags.machine, "Only those of this fingerprint or host")
      ->type_name("ID|HOST");
  history.add_option("--limit", flags.limit, "At most this many")
      ->type_name("N")
      ->check(between(1, 1e9));

  CLI::App& report = *app.add_subcommand("report", "Write a stored study as one HTML file");
  report.add_option("STUDY", flags.study, "Its number in `feedrate history` [the newest]");
  report.add_option("-o,--output", flags.output, "The file to write")
      ->type_name("FILE")
      ->required();
}

std::string retyped(const std::vector<std::string>& words) {
  std::string line = "feedrate";
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool secret = i > 0 && words[i - 1] == "--command";
    line += ' ' + (secret                               ? "..."
                   : words[i].starts_with("--command=") ? "--command=..."
                                                        : shell_word(without_secrets(words[i])));
  }
  return line;
}

// --pin-memory also stands alone, and must not then take DATA for its value.
void complete_pin_memory(std::vector<std::string>& words) {
  const std::regex value("(,?(true|false|yes|no|on|off|0|1))+", std::regex::icase);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--pin-memory" && (i + 1 == words.size() || words[i + 1].size() > 64 ||
                                       !std::regex_match(words[i + 1], value))) {
      words[i] += "=true";
    }
  }
}

}  // namespace

std::variant<Arguments, ExitCode> parse_arguments(std::vector<std::string> words) {
  Arguments arguments{.db = default_store_path(), .command_line = retyped(words)};
  CLI::App app("Finds the data loader settings that keep a GPU fed.", "feedrate");
  app.set_version_flag("--version", "feedrate " FEEDRATE_VERSION);
  app.footer(
      "Exit status: 0 done, 1 failed, 2 wrong usage or input, 3 nothing stored, 130 or 143 "
      "interrupted.");
  app.require_subcommand(0, 1);
  app.failure_message([words](const CLI::App* command, const CLI::Error& error) {
    std::string text = CLI::FailureMessage::simple(command, error);
    for (const std::string& word : words) {
      if (const auto at = text.find(word); at != std::string::npos) {
        text.replace(at, word.size(), without_secrets(word));
      }
    }
    return text;
  });
  add_tune(app, arguments);
  add_measure(app, arguments);
  add_compare(app, arguments);
  add_queries(app, arguments);
  add_data_tools(app, arguments);
  app.add_subcommand("doctor", "Show what feedrate sees here, and what would hold training back");
  auto commands = app.get_subcommands({});
  commands.push_back(&app);
  for (CLI::App* command : commands) {
    command->add_flag("--json", arguments.json, "Print JSON");
    command
        ->add_option("--db", arguments.db,
                     "The store [$FEEDRATE_DB, or $XDG_DATA_HOME/feedrate/store.db]")
        ->type_name("FILE");
  }
  complete_pin_memory(words);
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  arguments.subcommand = app.get_subcommands().front()->get_name();
  return arguments;
}

}  // namespace feedrate
