#include "tuner/study_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr std::size_t kMostTrials = 10'000;
constexpr std::size_t kMostSettings = 256;
constexpr std::size_t kMostBeliefs = 100'000;
constexpr std::size_t kMostCells = 2000;
constexpr std::size_t kMostGpus = 256;
constexpr std::size_t kLongestText = 64 << 10;
constexpr double kLargest = 1e20;
constexpr std::int64_t kLatest = 253'402'300'799;  // the year 9999

void require(bool holds, const char* what) {
  if (!holds) {
    throw std::invalid_argument(fmt::format("a study needs {}", what));
  }
}

// These go into URLs as they are.
bool is_identifier(const std::string& text) {
  return !text.empty() && text.size() <= 64 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0; });
}

bool is_rate(double rate) { return rate > 1 / kLargest && rate < kLargest; }

void check_sizes(const Json& json) {
  require(!json.is_number() || std::abs(json.get<double>()) < kLargest, "numbers below 1e20");
  require(!json.is_string() || json.get_ref<const std::string&>().size() <= kLongestText,
          "texts of at most 64 KiB");
  if (json.is_structured()) {
    std::ranges::for_each(json, check_sizes);
  }
}

void check_config(const Config& config, const Study& study) {
  require(std::ranges::is_permutation(config, study.space, {}, &Config::value_type::first,
                                      &Parameter::name),
          "a value for each of its settings in each config");
}

void check_figure(const Figure& figure) {
  require(
      figure.samples_per_second ? is_rate(*figure.samples_per_second) : figure.failure.has_value(),
      "a rate above zero, or a failure, in each figure");
}

void check_result(const Result& result, const Study& study) {
  require(result.tuned.samples_per_second.has_value(), "a tuned rate in its result");
  require(!result.gain || (result.baseline.samples_per_second && is_rate(result.gain->ratio) &&
                           (result.gain->interval || !result.gain->significant)),
          "a baseline for its gain");
  check_config(result.tuned.config, study);
  check_figure(result.tuned);
  check_figure(result.baseline);
  for (const auto& figure : {result.zero_workers, result.ceiling}) {
    if (figure) {
      check_figure(*figure);
    }
  }
  if (result.decoded) {
    check_figure(result.decoded->first_epoch);
    check_figure(result.decoded->later_epochs);
  }
  const auto check_beliefs = [&](const std::vector<Belief>& beliefs) {
    require(beliefs.size() <= kMostBeliefs, "a smaller landscape");
    for (const Belief& belief : beliefs) {
      check_config(belief.config, study);
      require(is_rate(belief.samples_per_second), "rates above zero in its landscape");
    }
  };
  const Landscape& landscape = result.landscape;
  require(landscape.map.size() <= kMostCells, "a smaller map");
  check_beliefs(landscape.map);
  check_beliefs(landscape.by_batch_size);
  require(landscape.curves.size() <= study.space.size(), "at most one curve for each setting");
  for (const Curve& curve : landscape.curves) {
    require(find_parameter(study.space, curve.name) != nullptr && !curve.points.empty(),
            "a setting and points for each curve");
    check_beliefs(curve.points);
  }
}

}  // namespace

Study checked_study(const Json& json) try {
  require(json.is_object(), "to be a JSON object");
  check_sizes(json);
  Study study = study_in(json);
  require(is_identifier(study.uid) && is_identifier(study.machine.fingerprint) &&
              is_identifier(study.workload.fingerprint),
          "a uid and fingerprints of 1 to 64 letters and digits");
  require(json.value("status", Json()) == Json(study.status), "a known status");
  require(study.result.has_value() == (study.status == Study::Status::kFinished),
          "a result if it is finished, and otherwise none");
  require(study.started >= 0 && study.started <= kLatest, "a start in seconds since 1970");
  require(study.machine.gpus.size() <= kMostGpus, "at most 256 GPUs");
  require(study.trials.size() <= kMostTrials, "at most 10,000 trials");
  require(
      !study.space.empty() && study.space.size() <= kMostSettings &&
          std::ranges::none_of(study.space, [](const auto& each) { return each.values.empty(); }),
      "1 to 256 settings, each with values");
  require(study.workload.target != kDataLoaderTarget ||
              (find_parameter(study.space, kWorkers) != nullptr &&
               find_parameter(study.space, kPrefetch) != nullptr),
          "workers and prefetch, if it is of a DataLoader");
  for (const Trial& trial : study.trials) {
    check_config(trial.config, study);
    require(trial.failure() != nullptr || is_rate(trial.measurement()->rate()),
            "samples and seconds above zero in each trial");
  }
  if (study.result) {
    check_result(*study.result, study);
  }
  return study;
} catch (const Json::exception& error) {
  throw std::invalid_argument(
      fmt::format("a study has a field of the wrong type: {}", error.what()));
}

}  // namespace feedrate
