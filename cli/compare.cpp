#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "reports/comparison.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "service/compare_job.h"
#include "service/output_file.h"

namespace feedrate {

ExitCode compare_subcommand(const Arguments& arguments) {
  const TuneFlags& tune = arguments.tune;
  const CompareFlags& flags = arguments.compare;
  const Job job = with_flags({.loader = {.output = {.device = "auto"}}}, arguments.workload);
  if (job.loader.data.empty()) {
    throw std::invalid_argument("compare needs data or --demo; see `feedrate compare --help`");
  }
  const std::string scratch =
      flags.scratch ? *flags.scratch : std::filesystem::temp_directory_path().string();
  check_outputs({tune.report, tune.log}, arguments.db, job.loader.data);
  check_scratch(scratch, job.loader.data);

  const Comparison comparison =
      compare_libraries(job,
                        {.libraries = flags.libraries,
                         .pythons = flags.pythons,
                         .scratch = scratch,
                         .samples = flags.samples,
                         .rounds = flags.rounds},
                        tune_options_of(arguments, kLibraryBudgetSeconds),
                        {.say = say,
                         .on_trial = [](const Study& study) { show_count(progress_text(study)); },
                         .on_progress = show_count});
  print((arguments.json ? comparison_document : comparison_text)(comparison));
  if (tune.report) {
    write_output(*tune.report, comparison_page(comparison));
    say("wrote " + *tune.report);
  }
  return comparison.entrants.front().figure.samples_per_second ? kDone : kFailed;
}

}  // namespace feedrate
