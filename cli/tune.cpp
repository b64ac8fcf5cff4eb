#include <fmt/format.h>

#include <stdexcept>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "loader/system/environment.h"
#include "probes/machine/this_machine.h"
#include "probes/ranks/ranks.h"
#include "reports/document.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "reports/units.h"
#include "reports/verdict.h"
#include "service/command_job.h"
#include "service/loader_job.h"
#include "service/local_ranks.h"
#include "service/output_file.h"
#include "service/python_job.h"

namespace feedrate {
namespace {

constexpr double kDemoBudgetSeconds = 20;

// With --ranks, the processes that it starts have the same flags, and a launch of that size.
std::optional<Launch> launch_for(const Arguments& arguments, std::optional<LocalRanks>& local) {
  if (arguments.ranks == 1) {
    return std::nullopt;
  }
  auto launch = launch_in(
      [](const char* name) -> std::optional<std::string> { return from_environment(name); });
  if (launch && arguments.ranks.value_or(launch->size) != launch->size) {
    throw std::invalid_argument(
        fmt::format("this is one of {} ranks already; leave out --ranks", launch->size));
  }
  if (!launch && arguments.ranks) {
    launch = local.emplace(*arguments.ranks, arguments.words).launch();
  }
  return launch;
}

Study tune_here(const Arguments& arguments, Ranks* ranks, int local_rank) {
  const TuneFlags& flags = arguments.tune;
  const bool script = names_a_script(arguments.workload.data.value_or(""));
  TuneOptions options = tune_options_of(arguments, arguments.workload.demo ? kDemoBudgetSeconds
                                                   : script                ? kPythonBudgetSeconds
                                                                           : kBudgetSeconds);
  options.ranks = ranks;
  options.gpu = local_rank;
  const Job job = with_flags({.loader = {.output = {.device = "auto"}}}, arguments.workload);
  if (!flags.command && job.loader.data.empty()) {
    throw std::invalid_argument("tune needs data, --demo or --command; see `feedrate tune --help`");
  }
  check_outputs({flags.output, flags.report, flags.log}, arguments.db, job.loader.data);

  const Listener listener =
      ranks != nullptr && !ranks->leads()
          ? Listener{}
          : Listener{.say = say,
                     .on_trial = [](const Study& study) { show_progress(progress_text(study)); },
                     .on_progress = show_count};
  if (script) {
    Json host{{"device", job.loader.output.device}};
    put_field(host, "step_ms", job.step.step_ms);
    return tune_script(job.loader.data, host, options, !flags.budget, listener);
  }
  return flags.command ? tune_command(*flags.command, flags.epoch_samples, options, listener)
                       : tune_loader(job, options, listener);
}

// Every rank writes the files, so that each has them when it ends. Rank 0 alone speaks.
ExitCode deliver(const Arguments& arguments, const Study& study, bool speaks) {
  // A minute of tuning is not lost to one output that fails: the others are still written.
  bool failed = !study.result;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::runtime_error& error) {
      say(error.what());
      failed = true;
    }
  };
  std::string written;
  if (study.result) {
    attempt([&] {
      write_output(arguments.tune.output, config_document(study));
      written = "wrote " + arguments.tune.output;
    });
  }
  if (const auto& report = arguments.tune.report) {
    attempt([&] {
      write_output(*report, report_page(study));
      written += (written.empty() ? "wrote " : " and ") + *report;
    });
  }
  if (!speaks) {
    return failed ? kFailed : kDone;
  }
  if (study.result) {
    attempt([&] { print(arguments.json ? config_document(study) : result_text(study)); });
  } else {
    say(verdict_of(study));
  }
  if (!written.empty()) {
    const bool runnable = !failed && study.workload.target == kBuiltinTarget && !study.ranks;
    say(written + (runnable
                       ? fmt::format("; check it with `feedrate measure --config {} --seconds 30`",
                                     shell_word(arguments.tune.output))
                       : ""));
  }
  return failed ? kFailed : kDone;
}

}  // namespace

ExitCode tune_subcommand(const Arguments& arguments) {
  std::optional<LocalRanks> local;
  const auto launch = launch_for(arguments, local);
  if (!launch) {
    return deliver(arguments, tune_here(arguments, nullptr, 0), true);
  }
  if (launch->rank == 0) {
    say(fmt::format("tuning with {} ranks", launch->size));
  }
  Ranks ranks(board_of(*launch), launch->rank, launch->size, this_machine());
  Study study;
  ranks.run([&] { study = tune_here(arguments, &ranks, launch->local_rank); });
  return deliver(arguments, study, ranks.leads());
}

}  // namespace feedrate
