#include "reports/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/caveats.h"
#include "reports/layout.h"
#include "reports/units.h"
#include "reports/verdict.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

std::string interval_text(const std::optional<Interval>& interval) {
  return interval
             ? fmt::format("{} to {}", amount_text((*interval)[0]), amount_text((*interval)[1]))
             : "unknown";
}

std::string figures_text(const Result& result) {
  Rows rows{{"", "samples/s", "95% interval", ""}};
  for (const auto& [name, figure] : figures_of(result)) {
    rows.push_back({name,
                    figure.samples_per_second ? amount_text(*figure.samples_per_second) : "failed",
                    figure.failure ? "" : interval_text(figure.interval),
                    figure.config.empty() ? "the step alone" : to_text(figure.config)});
  }
  return table(rows, "  ");
}

}  // namespace

std::string settings_text(const Study& study) {
  const bool flags = study.workload.target == kBuiltinTarget;
  std::vector<std::string> words;
  for (auto [name, value] : in_order(study.result.value().tuned.config)) {
    if (flags) {
      std::ranges::replace(name, '_', '-');
    }
    words.push_back(fmt::format("{}{}{}", shell_word((flags ? "--" : "") + name), flags ? ' ' : '=',
                                shell_word(to_text(value))));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

Rows rank_rows(const Measurement& measurement) {
  Rows rows{{"rank", "host", "samples/s", "waiting", "memory"}};
  for (const auto& [host, rate, waiting, memory] : measurement.by_rank) {
    rows.push_back({std::to_string(rows.size() - 1), host, or_dash(rate, amount_text),
                    or_dash(measurement.time.step_fraction ? waiting : std::nullopt, percent_text),
                    or_dash(memory, bytes_text)});
  }
  return rows;
}

std::string result_text(const Study& study) {
  const Result& result = study.result.value();
  std::string text = paragraph(verdict_of(study));
  for (const auto& sentence :
       {advice_of(study), decoded_sentence_of(study), job_sentence_of(study)}) {
    text += sentence ? paragraph(*sentence) : "";
  }
  text += '\n' + figures_text(result);
  if (const std::size_t ranks = result.typical.by_rank.size(); ranks > 0) {
    constexpr std::size_t kListedRanks = 16;
    text += ranks <= kListedRanks
                ? "\nThese are the slowest rank's rates. In one probe of the tuned settings:\n" +
                      table(rank_rows(result.typical), "  ")
                : "\nThese are the slowest rank's rates. The report shows each rank.\n";
  }
  if (!result.landscape.by_batch_size.empty()) {
    Rows rows;
    for (const Belief& belief : result.landscape.by_batch_size) {
      rows.push_back({"about " + amount_text(belief.samples_per_second), to_text(belief.config)});
    }
    text += "\nThe best tried at each batch size, as the search's model has them:\n" +
            table(rows, "  ");
  }
  text += notes_text(caveats_of(study));
  const auto cache = cache_state_of(result.typical);
  const auto failed =
      std::ranges::count_if(study.trials, [](const Trial& trial) { return trial.failure(); });
  return text + '\n' +
         table({{"Workload", study.workload.name + (cache ? ", " + *cache + " cache" : "")},
                {"Machine",
                 fmt::format("{} ({})", describe(study.machine), study.machine.fingerprint)},
                {"Study", fmt::format("{}, {}: {}{} in {}",
                                      study.id ? std::to_string(*study.id) : "not stored",
                                      date_text(study.started),
                                      count_text(static_cast<double>(study.trials.size()), "trial"),
                                      failed > 0 ? fmt::format(" ({} failed)", failed) : "",
                                      duration_text(study.spent_seconds))},
                {"Settings", settings_text(study)}});
}

std::string progress_text(const Study& study) {
  const Trial& trial = study.trials.back();
  const std::string outcome = trial.failure() != nullptr
                                  ? to_text(trial.failure()->kind)
                                  : amount_text(trial.measurement()->rate()) + "/s";
  return fmt::format("[{:3.0f}/{:.0f} s] {:<12} {:>9}  {}", study.spent_seconds,
                     study.budget_seconds, Json(trial.phase).get<std::string>(), outcome,
                     to_text(trial.config));
}

std::string measurement_text(const Measurement& measurement, const Config& config,
                             const Machine& machine) {
  Rows rows{
      {"Speed", fmt::format("{} samples/s (95% interval: {})", amount_text(measurement.rate()),
                            interval_text(rate_of(measurement).interval()))},
      {"Measured", fmt::format("{} in {}", count_text(measurement.samples, "sample"),
                               duration_text(measurement.seconds))},
  };
  if (!config.empty()) {
    rows.push_back({"Settings", to_text(config)});
  }
  const auto add = [&](const char* name, const auto& value, auto text) {
    if (value) {
      rows.push_back({name, text(*value)});
    }
  };
  const TimeUse& time = measurement.time;
  add("First batch", measurement.startup_seconds, duration_text);
  add("Waiting", time.step_fraction ? time.waiting_fraction : std::nullopt, percent_text);
  add("A sample", time.read_seconds, [&](double read) {
    return fmt::format("{} to read, {} to decode, {} to transform", duration_text(read),
                       duration_text(time.decode_seconds.value_or(0)),
                       duration_text(time.transform_seconds.value_or(0)));
  });
  add("CPU", measurement.usage.cpu_cores,
      [](double cores) { return fmt::format("{:.2f} cores", cores); });
  add("Memory", measurement.usage.memory_bytes, bytes_text);
  add("GPU", measurement.usage.device_memory_bytes, [&](double bytes) {
    const auto busy = measurement.usage.gpu_utilization;
    return fmt::format("{} used, utilisation {}", bytes_text(bytes),
                       busy ? percent_text(*busy) : "unavailable");
  });
  add("Cache", cache_state_of(measurement), std::identity());
  return table(rows) + notes_text(caveats_of(measurement, machine));
}

std::string history_text(const std::vector<Study>& studies) {
  Rows rows{{"STUDY", "STARTED", "HOST", "STATUS", "SAMPLES/S", "SETTINGS", "WORKLOAD"}};
  for (const Study& study : studies) {
    rows.push_back(
        {std::to_string(study.id.value()), date_text(study.started), study.machine.host,
         Json(study.status),
         study.result ? amount_text(study.result->tuned.samples_per_second.value()) : "-",
         study.result ? to_text(study.result->tuned.config) : "-", study.workload.name});
  }
  return table(rows);
}

std::string hosts_text(std::vector<std::string> hosts) {
  constexpr std::size_t kListedHosts = 3;
  if (hosts.size() > kListedHosts) {
    hosts[kListedHosts - 1] = fmt::format("{} more", hosts.size() - kListedHosts + 1);
    hosts.resize(kListedHosts);
  }
  return fmt::format("{}", fmt::join(hosts, ", "));
}

std::string machines_text(const std::vector<MachineSummary>& machines) {
  Rows rows{{"MACHINE", "STUDIES", "LAST", "HOSTS", "HARDWARE"}};
  for (const auto& [machine, hosts, studies, last_started] : machines) {
    rows.push_back({machine.fingerprint, std::to_string(studies), date_text(last_started),
                    hosts_text(hosts), describe(machine)});
  }
  return table(rows);
}

}  // namespace feedrate
