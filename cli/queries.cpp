#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "loader/storage/location.h"
#include "probes/machine/this_machine.h"
#include "probes/records/json.h"
#include "reports/checkup.h"
#include "reports/document.h"
#include "reports/html/overview.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "service/doctor.h"
#include "service/lookup.h"
#include "service/output_file.h"
#include "service/paths.h"
#include "service/stores.h"

namespace feedrate {
namespace {

std::optional<std::string> subject_of(const WorkloadFlags& flags) {
  const auto data = data_of(flags);
  return data ? std::optional(without_secrets(*data)) : std::nullopt;
}

// A study matches if the flags would change nothing in its job.
bool has_workload(const Study& study, WorkloadFlags flags) {
  if (flags.device == "auto") {
    flags.device.reset();
  }
  // A comparison's studies are of other libraries, or of a part of the data.
  if (study.workload.target == kLibraryTarget) {
    return false;
  }
  if (study.workload.target != kBuiltinTarget) {
    flags.data.reset();  // the filter has compared it
    return flags == WorkloadFlags{};
  }
  const Job job = Json::parse(study.workload.details);
  try {
    return Json(without_secrets(with_flags(job, flags))) == Json(job);
  } catch (const std::invalid_argument&) {
    return false;
  }
}

bool has_settings(const Study& study, const Space& wanted) {
  const Config& config = study.result.value().tuned.config;
  return std::ranges::all_of(wanted, [&](const Parameter& parameter) {
    return config.contains(parameter.name) &&
           std::ranges::count(parameter.values, config.at(parameter.name)) > 0;
  });
}

}  // namespace

ExitCode best_subcommand(const Arguments& arguments) {
  const std::string machine =
      arguments.query.machine ? *arguments.query.machine : this_machine().fingerprint;
  const Space settings = space_of(arguments.settings);
  with_flags({}, arguments.workload);  // so that a wrong flag is an error, not a mismatch
  const StudyFilter filter{
      .machine = machine, .subject = subject_of(arguments.workload), .finished_only = true};
  const auto best_in = [&](const std::string& location) {
    const auto store = open_existing_store(location);
    return !store ? std::nullopt : newest_study(*store, filter, [&](const Study& candidate) {
      return (!arguments.key || candidate.workload.key == arguments.key) &&
             (!arguments.ranks ||
              candidate.ranks.value_or(RankLayout{}).count == arguments.ranks) &&
             has_workload(candidate, arguments.workload) && has_settings(candidate, settings);
    });
  };
  std::optional<Study> study;
  try {
    study = best_in(arguments.db);
  } catch (const std::runtime_error& error) {
    // A tune that met the same outage has left its study here.
    study = is_server(arguments.db) ? best_in(own_store_path()) : std::nullopt;
    if (!study) {
      throw;
    }
    say(fmt::format("{}. This is from {}", error.what(), own_store_path().string()));
  }
  if (!study) {
    say(
        fmt::format("no finished study of machine {} in {} matches; run `feedrate tune`, or see "
                    "`feedrate history`",
                    machine, arguments.db));
    return kNothingStored;
  }
  const std::string format = arguments.json ? "json" : arguments.query.format;
  if (format == "text" || format == "json") {
    print(format == "text" ? result_text(*study) : config_document(*study));
  } else {
    say(fmt::format("from study {}: {}", study->id.value(), study->workload.name));
    print(format == "env" ? env_document(study->result->tuned.config) : python_document(*study));
  }
  return kDone;
}

ExitCode machines_subcommand(const Arguments& arguments) {
  const auto store = open_existing_store(arguments.db);
  print((arguments.json ? machines_document : machines_text)(
      store ? store->machines() : std::vector<MachineSummary>{}));
  return kDone;
}

ExitCode history_subcommand(const Arguments& arguments) {
  std::vector<Study> studies;
  if (const auto store = open_existing_store(arguments.db)) {
    studies = first_studies(*store,
                            {.machine = arguments.query.machine,
                             .subject = subject_of(arguments.workload),
                             .brief = true},
                            arguments.query.limit.value_or(SIZE_MAX));
  }
  print((arguments.json ? history_document : history_text)(studies));
  return kDone;
}

ExitCode doctor_subcommand(const Arguments& arguments) {
  print((arguments.json ? checkup_document : checkup_text)(check_up(arguments.db)));
  return kDone;
}

ExitCode report_subcommand(const Arguments& arguments) {
  const QueryFlags& flags = arguments.query;
  check_outputs({flags.output}, arguments.db);
  const auto store = open_existing_store(arguments.db);
  if (flags.overview && store) {
    constexpr std::size_t kListed = 1000;
    const StudyFilter bests{.best = StudyFilter::Best::kOfMachineAndWorkload, .brief = true};
    write_output(flags.output,
                 overview_page(store->machines(), first_studies(*store, bests, SIZE_MAX),
                               first_studies(*store, {.brief = true}, kListed)));
    say("wrote the overview to " + flags.output);
    print(arguments.json ? to_line({{"report", flags.output}}) + '\n' : "");
    return kDone;
  }
  const auto study = store ? newest_study(*store, {.id = flags.study}) : std::nullopt;
  if (!study) {
    say(fmt::format("{} holds no study{}; see `feedrate history`", arguments.db,
                    flags.study ? fmt::format(" {}", *flags.study) : ""));
    return kNothingStored;
  }
  write_output(flags.output, report_page(*study));
  say(fmt::format("wrote study {} to {}", study->id.value(), flags.output));
  if (arguments.json) {
    print(to_line({{"study", *study->id}, {"report", flags.output}}) + '\n');
  }
  return kDone;
}

}  // namespace feedrate
