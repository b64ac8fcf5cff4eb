#include "probes/training/trainer.h"

#include <ATen/autocast_mode.h>
#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

namespace feedrate {
namespace {

constexpr double kLearningRate = 0.01;
constexpr double kMomentum = 0.9;

/// Does nothing to tensors that are not on a GPU.
struct CudaAutocast {
  CudaAutocast() { at::autocast::set_autocast_enabled(at::kCUDA, true); }
  ~CudaAutocast() {
    at::autocast::set_autocast_enabled(at::kCUDA, false);
    at::autocast::clear_cache();
  }
};

}  // namespace

Trainer::Trainer(Network network) : network_(std::move(network)) {
  for (const at::Tensor& parameter : network_.parameters) {
    velocities_.push_back(at::zeros_like(parameter));
  }
}

double Trainer::step(const Batch& batch) {
  auto [images, labels] = batch;
  if (!images.is_floating_point()) {
    images = images.to(at::kFloat).div_(255);
  } else if (images.is_cpu()) {
    images = images.to(at::kFloat);
  }
  // Batch normalisation cannot train on one value, and an epoch may end in one sample.
  if (images.size(0) == 1) {
    images = at::cat({images, images});
    labels = at::cat({labels, labels});
  }
  at::Tensor loss;
  {
    const CudaAutocast autocast;
    loss = at::cross_entropy_loss(network_.forward(images), labels.clamp_min(0));
  }
  loss.backward();

  const c10::AutoGradMode no_gradients(false);
  std::vector<at::Tensor> gradients;
  gradients.reserve(network_.parameters.size());
  for (const at::Tensor& parameter : network_.parameters) {
    gradients.push_back(std::exchange(parameter.mutable_grad(), {}));
  }
  at::_foreach_mul_(velocities_, kMomentum);
  at::_foreach_add_(velocities_, gradients);
  at::_foreach_add_(network_.parameters, velocities_, -kLearningRate);
  return loss.item<double>();
}

}  // namespace feedrate
