#include "loader/device/loader.h"

#include <ATen/ops/allclose.h>
#include <ATen/ops/cat.h>
#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/photo_set.h"

namespace feedrate::testing {
namespace {

class Tensors : public ::testing::Test, protected PhotoSet {
 protected:
  static at::Tensor epoch_of(Loader& loader) {
    std::vector<at::Tensor> all;
    for (const auto& [images, labels] : loader) {
      all.push_back(images);
    }
    return at::cat(all);
  }

  Batch first_batch() const { return *Loader(options).begin(); }
};

TEST_F(Tensors, ALoopIsAnEpochWithItsLabels) {
  options.sampling.shuffle = false;
  Loader loader(options);
  std::vector<std::int64_t> seen;
  for (const auto& [images, labels] : loader) {
    EXPECT_EQ(images.sizes(), at::IntArrayRef({labels.size(0), 3, kSide, kSide}));
    seen.insert(seen.end(), labels.data_ptr<std::int64_t>(),
                labels.data_ptr<std::int64_t>() + labels.size(0));
  }
  EXPECT_EQ(loader.size(), 5U);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(seen.size(), kSamples);
  EXPECT_EQ(std::ranges::count(seen, 2), 7);
  EXPECT_THAT(loader.classes(), ::testing::ElementsAre("class0", "class1", "class2"));
}

TEST_F(Tensors, EpochsCountOnEvenWhenOneIsLeftEarly) {
  Loader loader(options);
  const at::Tensor first = epoch_of(loader);
  const at::Tensor second = epoch_of(loader);
  EXPECT_FALSE(first.equal(second));
  loader.set_epoch(0);
  EXPECT_TRUE(loader.begin()->images.equal(first.slice(0, 0, 5)));
  EXPECT_TRUE(epoch_of(loader).equal(second));
}

// The converter is what runs on a GPU, so this also holds the two paths together.
TEST_F(Tensors, EveryTypeAndLayoutHoldsTheSameImages) {
  options.output.dtype = DataType::kUInt8;
  const at::Tensor levels = first_batch().images;
  const at::Tensor red = (levels.select(1, 0).to(at::kFloat).div(255).sub(0.485)).div(0.229);
  for (const auto& [dtype, tolerance] : std::map<DataType, double>{{DataType::kFloat32, 1e-6},
                                                                   {DataType::kFloat16, 1e-3},
                                                                   {DataType::kBFloat16, 1e-2},
                                                                   {DataType::kUInt8, 0}}) {
    for (const auto layout : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
      options.output = {.dtype = dtype, .channels_last = layout == at::MemoryFormat::ChannelsLast};
      const at::Tensor images = first_batch().images;
      const at::Tensor converted = Converter(options, at::kCPU)(levels.contiguous(layout));
      EXPECT_TRUE(images.is_contiguous(layout) && converted.is_contiguous(layout));
      EXPECT_EQ(images.scalar_type(), converted.scalar_type());
      EXPECT_TRUE(images.equal(converted));
      EXPECT_TRUE(dtype == DataType::kUInt8 ||
                  at::allclose(images.select(1, 0).to(at::kFloat), red, 0, tolerance));
    }
  }
}

TEST_F(Tensors, AMissingGpuIsAClearError) {
  options.output.device = "cuda:99";
  EXPECT_THAT(error_of([&] { first_batch(); }), ::testing::HasSubstr("cannot use cuda:99"));
}

}  // namespace
}  // namespace feedrate::testing
