#include "reports/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "reports/caveats.h"
#include "reports/units.h"
#include "reports/verdict.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr int kFormat = 1;
// A stored setting must not become the program that feedrate runs, or where it sends its token.
constexpr std::array kOwnVariables{"CACHE", "DB", "PYTHON", "RANK_TIMEOUT", "TOKEN"};

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json figure_json(const Figure& figure) {
  Json json = figure;
  json.emplace("samples_per_second", nullptr);
  json.emplace("interval", nullptr);
  return json;
}

Json summary(const Study& study) {
  Json json{{"study", or_null(study.id)}, {"status", study.status},
            {"started", study.started},   {"machine", study.machine},
            {"workload", study.workload}, {"spent_seconds", study.spent_seconds}};
  put_field(json, "ranks", study.ranks);
  if (study.result) {
    json["config"] = study.result->tuned.config;
    json["tuned"] = figure_json(study.result->tuned);
    json["baseline"] = figure_json(study.result->baseline);
    json["gain"] = or_null(study.result->gain);
  }
  return json;
}

// DataLoader refuses a prefetch_factor without workers.
Config dataloader_arguments(Config config) {
  auto workers = config.extract(kWorkers);
  const auto prefetch = config.extract(kPrefetch);
  config["num_workers"] = workers.mapped();
  if (as_number(workers.mapped()) > 0) {
    config["prefetch_factor"] = prefetch.mapped();
  }
  return config;
}

std::string pretty(const Json& json) { return to_line(json, 2) + '\n'; }

}  // namespace

std::string config_document(const Study& study) {
  const Result& result = study.result.value();
  Json json = summary(study);
  json.update({{"format", kFormat},
               {"verdict", verdict_of(study)},
               {"waiting_fraction", or_null(result.typical.time.waiting_fraction)},
               {"bottleneck", or_null(result.bottleneck)},
               {"estimate", result.typical.estimate},
               {"time", result.typical.time},
               {"usage", result.typical.usage},
               {"trials", study.trials.size()},
               {"stopped", result.stopped},
               {"notes", caveats_of(study)}});
  if (study.workload.target == kDataLoaderTarget) {
    json["kwargs"] = dataloader_arguments(result.tuned.config);
  }
  put_field(json, "epoch_stall_seconds", result.typical.epoch_stall_seconds);
  put_field(json, "persistent_workers_would_save_seconds", result.typical.restart_seconds);
  put_field(json, "advice", advice_of(study));
  put_field(json, "cache", cache_state_of(result.typical));
  put_field(json, "zero_workers", result.zero_workers);
  put_field(json, "ceiling", result.ceiling);
  if (const auto& decoded = result.decoded) {
    json["decoded_cache"] = {{"bytes", static_cast<std::uint64_t>(decoded->offer.bytes)},
                             {"share", decoded->offer.share},
                             {"ranks", decoded->offer.ranks},
                             {"in_use", decoded->offer.in_use},
                             {"recommended", decoded->recommended},
                             {"first_epoch", figure_json(decoded->first_epoch)},
                             {"later_epochs", figure_json(decoded->later_epochs)}};
  }
  put_field(json, "warm_start", study.warm_start);
  put_field(json, "resumed_from", study.resumed_from);
  if (study.ranks) {
    json["by_rank"] = result.typical.by_rank;
  }
  if (!result.landscape.by_batch_size.empty()) {
    json["by_batch_size"] = result.landscape.by_batch_size;
  }
  if (const auto hours = job_hours_of(study)) {
    json["job"] = {{"epochs", *study.job_epochs},
                   {"hours", hours->tuned},
                   {"baseline_hours", or_null(hours->baseline)},
                   {"hours_saved", hours->saved}};
  }
  // What people edit and look for comes first.
  nlohmann::ordered_json ordered;
  for (const char* key : {"format", "study", "config", "verdict", "tuned", "baseline"}) {
    ordered[key] = nullptr;
  }
  ordered.update(nlohmann::ordered_json::parse(to_line(json)));
  return ordered.dump(2) + '\n';
}

std::string env_document(const Config& config) {
  std::string text;
  for (auto [name, value] : in_order(config)) {
    for (char& c : name) {
      const auto byte = static_cast<unsigned char>(c);
      c = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
    }
    text += fmt::format("FEEDRATE_{}{}={}\n",
                        std::ranges::count(kOwnVariables, name) > 0 ? "PARAM_" : "", name,
                        shell_word(to_text(value)));
  }
  return text;
}

// JSON's strings and numbers are Python's too.
std::string python_document(const Study& study) {
  const Config& config = study.result.value().tuned.config;
  std::string text;
  for (const auto& [name, value] : in_order(
           study.workload.target == kDataLoaderTarget ? dataloader_arguments(config) : config)) {
    const auto* flag = std::get_if<bool>(&value);
    const std::string literal = flag == nullptr ? to_line(value) : *flag ? "True" : "False";
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", to_line(name), literal);
  }
  return "{" + text + "}\n";
}

std::string measurement_document(const Measurement& measurement, const Config& config,
                                 const Machine& machine) {
  Json json = measurement;
  json.erase("by_rank");
  json.update({{"samples_per_second", measurement.rate()},
               {"interval", or_null(rate_of(measurement).interval())},
               {"config", config},
               {"waiting_fraction", or_null(measurement.time.waiting_fraction)},
               {"notes", caveats_of(measurement, machine)}});
  if (!measurement.estimate) {
    json["samples"] = static_cast<std::uint64_t>(measurement.samples);
  }
  put_field(json, "cache", cache_state_of(measurement));
  return pretty(json);
}

std::string history_document(const std::vector<Study>& studies) {
  Json json = Json::array();
  for (const Study& study : studies) {
    json.push_back(summary(study));
  }
  return pretty(json);
}

std::string machines_document(const std::vector<MachineSummary>& machines) {
  return pretty(machines);
}

}  // namespace feedrate
