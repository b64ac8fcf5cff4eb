#include "cli/arguments.h"

#include <algorithm>
#include <regex>

#include "cli/options.h"
#include "loader/storage/location.h"
#include "probes/records/config.h"
#include "probes/targets/python_target.h"
#include "reports/units.h"
#include "service/paths.h"

namespace feedrate {
namespace {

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
  tune.add_option("--ranks", arguments.ranks,
                  "Probe this many ranks on this node at once [those of torchrun or srun]")
      ->type_name("N")
      ->check(between(1, 256));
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
  best.add_option("--ranks", arguments.ranks, "Only studies of this many ranks")->type_name("N");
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
  report
      .add_flag("--overview", flags.overview,
                "Write the whole store's machines, answers and history")
      ->excludes("STUDY");
}

void add_sharing(CLI::App& app, Arguments& arguments) {
  ServeFlags& flags = arguments.serve;
  CLI::App& serve =
      *app.add_subcommand("serve", "Share a store with a team, as pages and a JSON API");
  serve
      .add_option("--host", flags.host,
                  "The address to listen on; any other needs a token [127.0.0.1]")
      ->type_name("ADDRESS");
  serve.add_option("--port", flags.port, "0 takes any that is free [8470]")
      ->type_name("N")
      ->check(between(0, 65535));
  serve
      .add_option("--token-file", flags.token_file,
                  "Holds the token that clients must give [$FEEDRATE_TOKEN]")
      ->type_name("FILE");

  app.add_subcommand("merge", "Copy other stores' studies into the one that --db names")
      ->add_option("DB", arguments.merged, "Files or servers [$XDG_DATA_HOME/feedrate/store.db]");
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
  Arguments arguments{.db = default_store(), .words = words, .command_line = retyped(words)};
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
  add_sharing(app, arguments);
  add_data_tools(app, arguments);
  app.add_subcommand("doctor", "Show what feedrate sees here, and what would hold training back");
  auto commands = app.get_subcommands({});
  commands.push_back(&app);
  for (CLI::App* command : commands) {
    command->add_flag("--json", arguments.json, "Print JSON");
    command
        ->add_option("--db", arguments.db,
                     "The store [$FEEDRATE_DB, or $XDG_DATA_HOME/feedrate/store.db]")
        ->type_name("FILE|URL");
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
