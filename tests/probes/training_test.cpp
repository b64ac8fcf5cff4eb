#include <ATen/ops/arange.h>
#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

#include <cmath>

#include "probes/training/trainer.h"

namespace feedrate {
namespace {

TEST(Networks, HaveAsManyParametersAsTorchvisions) {
  for (const auto& [name, expected] :
       {std::pair("resnet18", 11'689'512), {"resnet50", 25'557'032}}) {
    const Network network = make_network(name, 1000, at::kCPU, false);
    std::int64_t count = 0;
    for (const at::Tensor& parameter : network.parameters) {
      count += parameter.numel();
    }
    EXPECT_EQ(count, expected);
    EXPECT_EQ(network.forward(at::randn({2, 3, 64, 64})).sizes(), at::IntArrayRef({2, 1000}));
  }
}

TEST(Trainer, LearnsABatchByHeart) {
  for (const auto& [name, steps] : {std::pair("small", 60), {"resnet18", 8}}) {
    Trainer trainer(make_network(name, 4, at::kCPU, true));
    const Batch batch{.images = at::randn({4, 3, 32, 32}), .labels = at::arange(4, at::kLong)};
    double loss = trainer.step(batch);
    EXPECT_NEAR(loss, std::log(4), 0.6);
    for (int step = 0; step < steps; ++step) {
      loss = trainer.step(batch);
    }
    EXPECT_LT(loss, 0.3) << name;
    EXPECT_TRUE(std::isfinite(trainer.step(
        {batch.images.slice(0, 0, 1).to(at::kByte), batch.labels.slice(0, 0, 1).sub(1)})));
  }
}

}  // namespace
}  // namespace feedrate
