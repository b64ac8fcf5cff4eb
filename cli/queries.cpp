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
#include "reports/html/page.h"
#include "reports/text.h"
#include "service/doctor.h"
#include "service/lookup.h"
#include "service/output_file.h"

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
  const auto store = Store::open_existing(arguments.db);
  const StudyFilter filter{
      .machine = machine, .subject = subject_of(arguments.workload), .finished_only = true};
  const auto study =
      !store ? std::nullopt : newest_study(*store, filter, [&](const Study& candidate) {
        return (!arguments.key || candidate.workload.key == arguments.key) &&
               has_workload(candidate, arguments.workload) && has_settings(candidate, settings);
      });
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
  const auto store = Store::open_existing(arguments.db);
  print((arguments.json ? machines_document : machines_text)(
      store ? store->machines() : std::vector<MachineSummary>{}));
  return kDone;
}

ExitCode history_subcommand(const Arguments& arguments) {
  std::vector<Study> studies;
  if (const auto store = Store::open_existing(arguments.db)) {
    store->each_study(
        {.machine = arguments.query.machine, .subject = subject_of(arguments.workload)},
        [&](Study study) {
          if (study.result) {
            study.result->landscape = {};
          }
          studies.push_back(std::move(study));
          return studies.size() != arguments.query.limit;
        });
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
  const auto store = Store::open_existing(arguments.db);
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
