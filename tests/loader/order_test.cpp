#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "loader/batch_order.h"
#include "loader/source/shuffle.h"
#include "tests/support/errors.h"

namespace feedrate::testing {
namespace {

std::vector<SampleId> shuffled(SampleId size, std::uint64_t seed, std::uint64_t epoch) {
  return BatchOrder(size, static_cast<int>(size), {.seed = seed}).samples({.epoch = epoch});
}

TEST(Shuffle, IsAPermutationOfAnySize) {
  for (const SampleId size : {1, 2, 3, 63, 64, 65, 1000, 4096, 70001}) {
    std::vector<SampleId> all(size);
    std::iota(all.begin(), all.end(), 0);
    auto order = shuffled(size, size, 3);
    std::ranges::sort(order);
    EXPECT_EQ(order, all);
  }
}

TEST(Shuffle, MakesEveryOrderEquallyLikely) {
  std::map<std::vector<SampleId>, double> counts;
  for (int epoch = 0; epoch < 24000; ++epoch) {
    ++counts[shuffled(4, 0, epoch)];
  }
  double chi_square = 0;
  for (const auto& [order, count] : counts) {
    chi_square += (count - 1000) * (count - 1000) / 1000;
  }
  EXPECT_EQ(counts.size(), 24U);
  EXPECT_LT(chi_square, 49.7);  // the 99.9th percentile for 23 degrees of freedom
}

TEST(Shuffle, DoesNotConfuseTheSeedWithTheEpoch) {
  EXPECT_EQ(shuffled(100, 1, 2), shuffled(100, 1, 2));
  EXPECT_NE(shuffled(100, 1, 2), shuffled(100, 2, 1));
}

TEST(BatchOrder, KeepsOrDropsTheLastPartialBatch) {
  const BatchOrder kept(7, 3, {.shuffle = false});
  EXPECT_EQ(kept.batches_per_epoch(), 3U);
  EXPECT_THAT(kept.samples({.batch = 2}), ::testing::ElementsAre(6));
  const BatchOrder dropped(7, 3, {.drop_last = true});
  EXPECT_EQ(dropped.after({.batch = 1}), Position{.epoch = 1});
  EXPECT_THAT(error_of([] { BatchOrder(2, 3, {.drop_last = true}); }),
              ::testing::HasSubstr("smaller batch"));
}

}  // namespace
}  // namespace feedrate::testing
