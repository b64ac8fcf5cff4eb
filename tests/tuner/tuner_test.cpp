#include "tuner/tuner.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/simulator/event_node.h"
#include "tests/simulator/formula_node.h"

namespace feedrate::testing {
namespace {

using Truth = std::function<std::variant<double, Failure::Kind>(const Config&)>;

/// A target with a known answer.
class Planted final : public Target {
 public:
  Planted(Truth truth, double noise, int seed = 0)
      : truth_(std::move(truth)), noise_(noise), random_(seed) {}

  Outcome probe(const Request& request) override {
    const auto answer = truth_(request.params);
    if (const auto* kind = std::get_if<Failure::Kind>(&answer)) {
      return Failure{.kind = *kind, .message = "planted", .seconds = 0.5};
    }
    const double rate =
        std::get<double>(answer) * std::exp(noise_ * std::normal_distribution()(random_));
    return Measurement{
        .samples = rate * request.seconds,
        .seconds = request.seconds,
        .usage = {.device_free_fraction =
                      1 - number_in(request.params, kBatchSize).value_or(0) / device_samples}};
  }
  std::optional<std::string> misfit(const Config& config) const override {
    return number_in(config, kWorkers) > most_workers ? std::optional(kNoMemory) : std::nullopt;
  }

  double most_workers = HUGE_VAL;
  double device_samples = HUGE_VAL;

 private:
  Truth truth_;
  double noise_;
  std::mt19937 random_;
};

// The clock stands still, so the budget goes by the seconds that the target reports.
Study tuned(Target& target, Study study, const Study* similar = nullptr) {
  study.machine.usable_cores = 8;
  study.id = 1;
  tune(target, study, {.clock = [] { return 0.0; }}, 0, similar);
  return study;
}

Study over(const std::map<std::string, std::string>& ranges, double budget_seconds = 30) {
  Study study{.budget_seconds = budget_seconds};
  for (const auto& [name, values] : ranges) {
    study.space.push_back(parse_parameter(name, values));
  }
  return study;
}

double chosen(const Study& study, const char* name) {
  return number_in(study.result.value().tuned.config, name).value();
}

double workers(const Config& config) { return number_in(config, kWorkers).value(); }

double knee_at_20(const Config& config) { return 100 * std::clamp(workers(config), 0.8, 20.0); }

TEST(Tuner, FindsTheKneeAndNoMoreWorkersThanItNeeds) {
  Planted target(knee_at_20, 0.005);
  const Study study = tuned(target, over({{kWorkers, "0..96"}, {kPrefetch, "1..16"}}));
  EXPECT_GE(chosen(study, kWorkers), 20);
  EXPECT_LE(chosen(study, kWorkers), 25);
  EXPECT_EQ(number_in(study.result->baseline.config, kWorkers), 8);
  EXPECT_TRUE(study.result->gain->significant);
  EXPECT_NEAR(study.result->gain->ratio, 2.5, 0.03);
  EXPECT_NEAR(study.result->zero_workers->samples_per_second.value(), 80, 2);
  EXPECT_EQ(study.result->stopped, "converged");
  EXPECT_LT(study.spent_seconds, 25);
}

TEST(Tuner, FindsAPeakInParametersThatItKnowsNothingOf) {
  const auto peak = [](const Config& config) {
    const double x = std::log(number_in(config, "chunk").value() / 40);
    const double y = std::log(number_in(config, "threads").value() / 3);
    return 500 * std::exp(-0.3 * (x * x + y * y)) * (config.at("codec") == Value("b") ? 1 : 0.8);
  };
  Planted target(peak, 0.02);
  const Study study =
      tuned(target, over({{"chunk", "1..200"}, {"threads", "1..32"}, {"codec", "a,b,c"}}));
  EXPECT_GT(peak(study.result->tuned.config), 0.97 * 500);
}

TEST(Tuner, TakesTheCheapestOfEqualSettings) {
  Planted target([](const Config& config) { return workers(config) == 0 ? 50 : 100.0; }, 0.002);
  const Study study = tuned(target, over({{kWorkers, "0..32"},
                                          {kBatchSize, "16..256"},
                                          {kPrefetch, "1..8"},
                                          {kPinMemory, "false,true"}}));
  EXPECT_EQ(to_text(study.result->tuned.config),
            "workers=1 batch_size=16 prefetch=1 pin_memory=false");
  EXPECT_FALSE(study.result->gain->significant);
}

TEST(Tuner, SeldomClaimsAGainThatIsNotThere) {
  int claims = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Planted target([](const Config&) { return 100.0; }, 0.05, seed);
    claims += tuned(target, over({{kWorkers, "0..16"}}, 10)).result->gain->significant ? 1 : 0;
  }
  EXPECT_LE(claims, 5);
}

TEST(Tuner, ReportsOnlyFreshInterleavedProbes) {
  Planted target(knee_at_20, 0.03);
  Study asked = over({{kWorkers, "16,32"}});
  asked.baseline = parse_config("workers=19");
  const Study study = tuned(target, asked);
  std::string turns;
  std::vector<Measurement> fresh;
  for (const Trial& trial : study.trials) {
    if (trial.phase == Trial::Phase::kConfirmation) {
      turns += workers(trial.config) == 19 ? 'B' : 'W';
      if (turns.back() == 'W') {
        fresh.push_back(*trial.measurement());
      }
    }
  }
  EXPECT_THAT(turns, ::testing::StartsWith("WBWWBWWB"));
  EXPECT_EQ(study.result->tuned.samples_per_second, rate_of(fresh).value);
  EXPECT_LE(study.spent_seconds, 30);
}

TEST(Tuner, NeverTriesWhatIsRuledOutOrPredictedNotToFit) {
  const auto size = [](const Config& config) { return number_in(config, kBatchSize).value(); };
  Planted target(
      [&](const Config& config) -> std::variant<double, Failure::Kind> {
        if (workers(config) * size(config) > 2000) {
          return Failure::Kind::kOutOfMemory;
        }
        return knee_at_20(config) * size(config) / (size(config) + 30);
      },
      0.01);
  target.most_workers = 40;
  const Study study = tuned(target, over({{kWorkers, "0..96"}, {kBatchSize, "16..512"}}));
  for (auto trial = study.trials.begin(); trial != study.trials.end(); ++trial) {
    EXPECT_LE(workers(trial->config), 40);
    EXPECT_TRUE(std::none_of(study.trials.begin(), trial, [&](const Trial& earlier) {
      return earlier.failure() && workers(trial->config) >= workers(earlier.config) &&
             size(trial->config) >= size(earlier.config);
    }));
  }
  EXPECT_TRUE(std::ranges::any_of(study.trials, &Trial::failure));
  EXPECT_EQ(chosen(study, kBatchSize), 64);
  EXPECT_GE(chosen(study, kWorkers), 20);
}

TEST(Tuner, LeavesATenthOfTheDevicesMemoryFreeButKeepsAStatedBatchSize) {
  Planted target(
      [](const Config& config) { return std::log(number_in(config, kBatchSize).value()); }, 0.001);
  target.device_samples = 270;
  const Study study = tuned(target, over({{kWorkers, "1..4"}, {kBatchSize, "16..512"}}));
  EXPECT_EQ(chosen(study, kBatchSize), 128);
  EXPECT_THAT(study.result->landscape.by_batch_size, ::testing::SizeIs(::testing::Ge(2)));
  EXPECT_EQ(chosen(tuned(target, over({{kWorkers, "1..4"}, {kBatchSize, "256"}})), kBatchSize),
            256);
}

TEST(Tuner, LearnsToAvoidWhatHangs) {
  Planted target(
      [](const Config& config) -> std::variant<double, Failure::Kind> {
        if (config.at("mode") == Value("fork") || workers(config) > 30) {
          return Failure::Kind::kHang;
        }
        return knee_at_20(config);
      },
      0.01);
  const Study study =
      tuned(target, over({{kWorkers, "0..96"}, {kPrefetch, "1..16"}, {"mode", "fork,spawn"}}));
  EXPECT_GE(chosen(study, kWorkers), 20);
  EXPECT_LE(std::ranges::count_if(study.trials, &Trial::failure), 10);
  EXPECT_EQ(study.result->baseline.failure, "planted");
}

TEST(Tuner, FindsWhatRunsHoweverLittleMemoryThereIs) {
  for (int limit = 24; limit < 20'000; limit = limit * 3 / 2) {
    Planted target(
        [&](const Config& config) -> std::variant<double, Failure::Kind> {
          const Setting setting = Setting::from(config);
          if ((setting.prefetch + 2) * setting.batch_size + 20 * setting.workers > limit) {
            return Failure::Kind::kOutOfMemory;
          }
          return knee_at_20(config);
        },
        0.01);
    EXPECT_TRUE(tuned(target, {.space = Node::space(), .budget_seconds = 10}).result) << limit;
  }
}

TEST(Tuner, EndsInTimeAndKeepsTheBaselineThoughTheTargetKeepsDying) {
  for (const int lifetime : {3, 4, 7}) {
    Planted target(
        [lifetime,
         probes = 0](const Config& config) mutable -> std::variant<double, Failure::Kind> {
          if (++probes % lifetime == 0) {
            return Failure::Kind::kCrash;
          }
          return knee_at_20(config);
        },
        0.01);
    const Study study = tuned(target, over({{kWorkers, "0..32"}}));
    EXPECT_GE(chosen(study, kWorkers), 20);
    EXPECT_TRUE(study.result->gain) << lifetime;
    EXPECT_LT(study.spent_seconds, 31);
  }
}

TEST(Tuner, SaysWhenItHadNoTimeToLookAround) {
  Planted target(knee_at_20, 0.01);
  EXPECT_EQ(tuned(target, over({{kWorkers, "0..32"}}, 1)).result->stopped, "starved");
}

TEST(Tuner, RecommendsNothingIfNothingRuns) {
  for (const auto kind : {Failure::Kind::kCrash, Failure::Kind::kOutOfMemory}) {
    Planted target([kind](const Config&) { return kind; }, 0);
    const Study study = tuned(target, over({{kWorkers, "0..16"}, {kPrefetch, "1..16"}}));
    EXPECT_EQ(study.status, Study::Status::kFailed);
    EXPECT_FALSE(study.result);
    EXPECT_LE(study.trials.size(), 8U);
  }
}

TEST(Tuner, IsNotMisledByAMachineThatSpeedsUp) {
  Planted target(
      [probes = 0.0](const Config& config) mutable {
        return knee_at_20(config) * (workers(config) > 24 ? 0.9 : 1) * (++probes > 12 ? 1.25 : 1);
      },
      0.01);
  const Study study = tuned(target, over({{kWorkers, "0..96"}}));
  EXPECT_GE(chosen(study, kWorkers), 20);
  EXPECT_LE(chosen(study, kWorkers), 24);
}

template <class Kind>
double mean_regret(double budget_seconds, bool warm) {
  constexpr int kNodes = 8;
  double sum = 0;
  for (int seed = 0; seed < kNodes; ++seed) {
    Kind sibling(seed, 1, seed);
    const Study earlier =
        warm ? tuned(sibling, {.space = Node::space(), .budget_seconds = 30}) : Study{};
    Kind node(seed, 0, seed);
    const Study study = tuned(node, {.space = Node::space(), .budget_seconds = budget_seconds},
                              warm ? &earlier : nullptr);
    EXPECT_EQ(study.warm_start.has_value(), warm);
    sum += 1 - node.true_rate(Setting::from(study.result.value().tuned.config)).value() /
                   node.best_rate();
  }
  return sum / kNodes;
}

TEST(Tuner, ComesCloseToTheBestOfSimulatedNodes) {
  EXPECT_LT(mean_regret<EventNode>(30, false), 0.03);
}

TEST(Tuner, GainsFromASimilarNodesStudy) {
  EXPECT_LT(mean_regret<FormulaNode>(5, true), mean_regret<FormulaNode>(5, false));
}

TEST(Tuner, CarriesOnFromTheSearchOfAStudyThatWasCutOff) {
  Planted target(
      [](const Config& config) { return 100 * std::min(number_in(config, kWorkers).value(), 9.0); },
      0);
  Study earlier = tuned(target, over({{kWorkers, "1..40"}}));
  earlier.trials.resize(6);
  earlier.trials.back().outcome = Failure{.kind = Failure::Kind::kCrash};
  earlier.trials.front().phase = Trial::Phase::kConfirmation;
  earlier.trials[4].spent_seconds = 500;

  Study study = over({{kWorkers, "1..40"}});
  resume(study, earlier);
  EXPECT_EQ(study.trials.size(), 4U);
  EXPECT_EQ(study.resumed_from, 1);
  EXPECT_DOUBLE_EQ(study.spent_seconds, 18);
  study = tuned(target, study);
  EXPECT_NEAR(study.result.value().tuned.samples_per_second.value(), 900, 1);
  EXPECT_LT(study.spent_seconds, 31);
}

}  // namespace
}  // namespace feedrate::testing
