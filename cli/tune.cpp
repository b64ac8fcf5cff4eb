#include <fmt/format.h>

#include <stdexcept>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "reports/document.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "reports/units.h"
#include "reports/verdict.h"
#include "service/command_job.h"
#include "service/loader_job.h"
#include "service/output_file.h"
#include "service/python_job.h"

namespace feedrate {
namespace {

constexpr double kDemoBudgetSeconds = 20;

Study run_tune(const Arguments& arguments) {
  const TuneFlags& flags = arguments.tune;
  const bool script = names_a_script(arguments.workload.data.value_or(""));
  const TuneOptions options =
      tune_options_of(arguments, arguments.workload.demo ? kDemoBudgetSeconds
                                 : script                ? kPythonBudgetSeconds
                                                         : kBudgetSeconds);
  const Job job = with_flags({.loader = {.output = {.device = "auto"}}}, arguments.workload);
  if (!flags.command && job.loader.data.empty()) {
    throw std::invalid_argument("tune needs data, --demo or --command; see `feedrate tune --help`");
  }
  check_outputs({flags.output, flags.report, flags.log}, arguments.db, job.loader.data);

  const Listener listener{
      .say = say,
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

}  // namespace

ExitCode tune_subcommand(const Arguments& arguments) {
  const Study study = run_tune(arguments);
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
  if (study.result) {
    attempt([&] { print(arguments.json ? config_document(study) : result_text(study)); });
  } else {
    say(verdict_of(study));
  }
  if (!written.empty()) {
    const bool runnable = !failed && study.workload.target == kBuiltinTarget;
    say(written + (runnable
                       ? fmt::format("; check it with `feedrate measure --config {} --seconds 30`",
                                     shell_word(arguments.tune.output))
                       : ""));
  }
  return failed ? kFailed : kDone;
}

}  // namespace feedrate
