#include "probes/ranks/ranks_target.h"

#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <mutex>

#include "loader/random.h"
#include "loader/system/threads.h"
#include "tests/support/errors.h"

namespace feedrate::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

std::optional<Launch> launch_with(const std::map<std::string, std::string>& variables) {
  return launch_in([&](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

TEST(Launch, UnderTorchrunTheAgentHosts) {
  std::map<std::string, std::string> variables{{"RANK", "0"},
                                               {"WORLD_SIZE", "8"},
                                               {"MASTER_ADDR", "head"},
                                               {"MASTER_PORT", "1234"},
                                               {"SLURM_STEP_NUM_TASKS", "2"}};
  EXPECT_TRUE(launch_with(variables).value().hosts);
  variables["TORCHELASTIC_USE_AGENT_STORE"] = "True";
  const Launch launch = launch_with(variables).value();
  EXPECT_EQ(std::tie(launch.size, launch.address, launch.port, launch.hosts),
            std::tuple(8, "head", 1234, false));
  variables["RANK"] = "8";
  EXPECT_THAT(error_of<std::invalid_argument>([&] { launch_with(variables); }),
              HasSubstr("RANK is '8', not a number from 0 to 7"));
}

TEST(Launch, ABatchScriptIsAloneAndItsStepIsNot) {
  std::map<std::string, std::string> variables{{"SLURM_NTASKS", "8"}, {"SLURM_PROCID", "5"}};
  EXPECT_FALSE(launch_with(variables));
  variables.insert({{"SLURM_STEP_NUM_TASKS", "8"},
                    {"SLURM_LOCALID", "1"},
                    {"SLURM_STEP_NODELIST", "gpu[03-04,7],login"}});
  const Launch launch = launch_with(variables).value();
  EXPECT_EQ(std::tie(launch.rank, launch.local_rank, launch.address), std::tuple(5, 1, "gpu03"));
  EXPECT_EQ(first_host("r[1,2]n[08-9].ib,x"), "r1n08.ib");
  EXPECT_EQ(first_host("a-1,b[2]"), "a-1");
}

RankOutcome at(double rate, const char* host = "a") {
  return {.host = host,
          .outcome = Measurement{
              .samples = rate, .seconds = 1, .usage = {.cpu_cores = 1, .foreign_cpu_cores = 1.5}}};
}

TEST(SlowestRank, IsScoredAndItsNeighboursAreNotForeign) {
  RankOutcome stopped = at(1, "b");
  stopped.cut_short = true;
  const auto slowest =
      std::get<Measurement>(slowest_of(std::vector{at(30), at(10), at(20, "b"), stopped}));
  EXPECT_EQ(slowest.rate(), 10);
  EXPECT_EQ(slowest.usage.cpu_cores, 2);
  EXPECT_EQ(slowest.usage.foreign_cpu_cores, 0.5);
  EXPECT_EQ(slowest.by_rank.at(2).samples_per_second, 20);
}

TEST(SlowestRank, YieldsToAFailureAndMostOfAllToALackOfMemory) {
  const auto failure = std::get<Failure>(slowest_of(std::vector<RankOutcome>{
      at(30),
      {.outcome = Failure{.kind = Failure::Kind::kCrash}},
      {.outcome = Failure{.kind = Failure::Kind::kOutOfMemory, .message = "full"}}}));
  EXPECT_TRUE(failure.out_of_memory());
  EXPECT_EQ(failure.message, "rank 2: full");
}

/// Ranks as threads.
class Together : public ::testing::Test {
 protected:
  static constexpr int kRanks = 5;

  struct Shared {
    std::mutex mutex;
    std::map<std::string, std::string> values;
  };

  class MemoryBoard final : public Board {
   public:
    explicit MemoryBoard(Shared& shared) : shared_(shared) {}

    void set(const std::string& key, const std::string& value) override {
      const std::scoped_lock lock(shared_.mutex);
      shared_.values[key] = value;
    }
    std::optional<std::string> find(const std::string& key) override {
      const std::scoped_lock lock(shared_.mutex);
      return shared_.values.contains(key) ? std::optional(shared_.values[key]) : std::nullopt;
    }
    std::int64_t add(const std::string& key, std::int64_t amount) override {
      const std::scoped_lock lock(shared_.mutex);
      const std::int64_t sum = std::stoll("0" + shared_.values[key]) + amount;
      shared_.values[key] = std::to_string(sum);
      return sum;
    }
    void erase(const std::string& key) override {
      const std::scoped_lock lock(shared_.mutex);
      shared_.values.erase(key);
    }

   private:
    Shared& shared_;
  };

  void on_each_rank(const std::function<void(Ranks&, int)>& work) {
    for_each_parallel(kRanks, kRanks, [&](std::size_t number) {
      const auto rank = static_cast<int>(number);
      Ranks ranks(std::make_unique<MemoryBoard>(shared), rank, kRanks,
                  {.host = rank < 2 ? "a" : "b"});
      work(ranks, rank);
    });
  }

  Shared shared;
};

TEST_F(Together, RanksStepEquallyOftenWheneverEachWouldStop) {
  constexpr std::uint64_t kProbes = 40;
  const auto wish = [](std::uint64_t probe, std::uint64_t rank) {
    return Random(Purpose::kGeneration, {probe, rank}).below(30);
  };
  on_each_rank([&](Ranks& ranks, int rank) {
    EXPECT_EQ(ranks.layout().nodes, 2);
    EXPECT_EQ(ranks.on_this_host(), rank < 2 ? 2 : 3);
    for (std::uint64_t probe = 0; probe < kProbes; ++probe) {
      int steps = 0;
      const bool cut_short = ranks.in_lockstep([&] {
        while (steps < wish(probe, rank) && ranks.may_step()) {
          ++steps;
        }
      });
      int least = wish(probe, 0);
      for (int other = 1; other < kRanks; ++other) {
        least = std::min(least, wish(probe, other));
      }
      EXPECT_EQ(steps, least);
      EXPECT_EQ(cut_short, wish(probe, rank) > least);
    }
  });
  EXPECT_LT(shared.values.size(), 20U) << "votes must not pile up in the store";
}

TEST_F(Together, OneRanksErrorReachesAll) {
  std::vector<std::string> errors(kRanks);
  on_each_rank([&](Ranks& ranks, int rank) {
    errors[rank] = error_of<std::invalid_argument>([&] {
      ranks.run([&] {
        if (rank == 3) {
          throw std::invalid_argument("no such data");
        }
        ranks.group().all(true, 60);
      });
    });
  });
  EXPECT_THAT(errors, Each(HasSubstr("no such data")));
  EXPECT_EQ(errors.front(), "rank 3: no such data");
}

}  // namespace
}  // namespace feedrate::testing
