#include <gmock/gmock.h>

#include <set>

#include "tests/support/errors.h"
#include "tuner/diagnosis.h"
#include "tuner/grid.h"

namespace feedrate::testing {
namespace {

using ::testing::HasSubstr;

std::string parsed(const std::string& name, const std::string& text) {
  std::string listed;
  for (const Value& value : parse_parameter(name, text).values) {
    listed += to_text(value) + "bifs"[value.index()] + ' ';
  }
  return listed;
}

TEST(Space, ReadsValuesAsTheyAreTyped) {
  EXPECT_EQ(parsed(kWorkers, "8, 2,4,2,"), "2i 4i 8i ");
  EXPECT_EQ(parsed(kWorkers, "0..2,8"), "0i 1i 2i 8i ");
  EXPECT_EQ(parsed(kBatchSize, "24..100"), "24i 32i 64i 100i ");
  EXPECT_EQ(parsed(kPinMemory, "True,false"), "falseb trueb ");
  EXPECT_EQ(parsed("rate", "1e-3,0.5,-1"), "-1i 0.001f 0.5f ");
  EXPECT_EQ(parsed("codec", "zstd,../lz4,nan"), "zstds ../lz4s nans ");
  EXPECT_EQ(to_text(parse_config("prefetch=2, workers=4 codec=a")), "workers=4 prefetch=2 codec=a");
}

TEST(Space, NamesWhatIsWrong) {
  for (const char* text : {"", "4..2", "1..x", "-1", "2.5", "four", "0-16", "0..99999999"}) {
    EXPECT_THAT(error_of([&] { parse_parameter(kWorkers, text); }), HasSubstr("workers: ")) << text;
  }
  EXPECT_THAT(error_of([] { parse_parameter("a b", "1"); }), HasSubstr("cannot name"));
  EXPECT_THAT(error_of([] { parse_config("workers"); }), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(error_of([] { validate({parse_parameter("a", "1"), parse_parameter("a", "2")}); }),
              HasSubstr("twice"));
}

TEST(Grid, SpreadsOverEveryPointOfASmallSpaceAndTheEndsOfALargeOne) {
  const Grid small({parse_parameter(kWorkers, "0..3"), parse_parameter(kPrefetch, "1..4")});
  EXPECT_EQ(small.spread(100, 0).size(), 13U) << "prefetch does nothing without workers";
  const Grid large({parse_parameter(kWorkers, "0..999"), parse_parameter("other", "0..999")});
  const auto points = large.spread(500, 0);
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), points.size());
  EXPECT_LE(points.size(), 500U);
  EXPECT_THAT(points, ::testing::IsSupersetOf({Point{0}, large.size() - 1}));
}

TEST(Diagnosis, NamesTheBottleneckFromWhereTheTimeWent) {
  const Machine free{.usable_cores = 8, .allowed_cpus = 8};
  const Machine capped{.usable_cores = 8, .allowed_cpus = 96};
  const auto waiting = [](double fraction, double read_seconds, double cores, double transfer = 0) {
    return Measurement{.time = {.waiting_fraction = fraction,
                                .transfer_fraction = transfer,
                                .read_seconds = read_seconds,
                                .decode_seconds = 0.001},
                       .usage = {.cpu_cores = cores}};
  };
  EXPECT_EQ(bottleneck_of(waiting(0.01, 0.01, 8), capped), Bottleneck::kStep);
  EXPECT_EQ(bottleneck_of(waiting(0.01, 0, 2, 0.3), free), Bottleneck::kTransfer);
  EXPECT_EQ(bottleneck_of(waiting(0.5, 0.01, 2), capped), Bottleneck::kStorage);
  EXPECT_EQ(bottleneck_of(waiting(0.5, 0.01, 7.9), free), Bottleneck::kDecode);
  EXPECT_EQ(bottleneck_of(waiting(0.5, 0, 7.9), capped), Bottleneck::kCpuQuota);
  EXPECT_EQ(bottleneck_of({}, free), std::nullopt);
}

}  // namespace
}  // namespace feedrate::testing
