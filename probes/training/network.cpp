// Built from ATen's operators: the torch::nn headers take ten times as long to compile.
#include "probes/training/network.h"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include <array>
#include <cmath>

namespace feedrate {
namespace {

using Layer = std::function<at::Tensor(const at::Tensor&)>;

Layer chain(std::vector<Layer> layers) {
  return [layers = std::move(layers)](at::Tensor x) {
    for (const Layer& layer : layers) {
      x = layer(x);
    }
    return x;
  };
}

at::Tensor relu(const at::Tensor& x) { return x.relu_(); }

/// Makes layers in order, each taking the channels that the last one gave.
class Builder {
 public:
  Builder(c10::Device device, bool channels_last)
      : options_(device),
        format_(channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous) {}

  /// With batch normalisation.
  Layer convolution(std::int64_t out, std::int64_t side, std::int64_t stride) {
    const double spread = std::sqrt(2.0 / static_cast<double>(out * side * side));
    const at::Tensor weight =
        learn(at::randn({out, std::exchange(channels_, out), side, side}, options_)
                  .mul_(spread)
                  .contiguous(format_));
    return [weight, side, stride, scale = learn(at::ones({out}, options_)),
            shift = learn(at::zeros({out}, options_)), mean = at::zeros({out}, options_),
            variance = at::ones({out}, options_)](const at::Tensor& x) {
      const at::Tensor y = at::conv2d(x, weight, {}, stride, side / 2);
      return at::batch_norm(y, scale, shift, mean, variance, /*training=*/true, 0.1, 1e-5,
                            /*cudnn_enabled=*/true);
    };
  }

  Layer residual(std::int64_t width, std::int64_t stride, bool bottleneck) {
    const std::int64_t in = channels_;
    const Layer body = bottleneck
                           ? chain({convolution(width, 1, 1), relu, convolution(width, 3, stride),
                                    relu, convolution(4 * width, 1, 1)})
                           : chain({convolution(width, 3, stride), relu, convolution(width, 3, 1)});
    Layer shortcut = chain({});
    if (in != channels_ || stride != 1) {
      shortcut = convolution(std::exchange(channels_, in), 1, stride);
    }
    return [body, shortcut](const at::Tensor& x) { return relu(body(x).add_(shortcut(x))); };
  }

  Layer classifier(std::int64_t classes) {
    return [weight = learn(at::randn({classes, channels_}, options_).mul_(0.01)),
            bias = learn(at::zeros({classes}, options_))](const at::Tensor& x) {
      return at::linear(at::adaptive_avg_pool2d(x, {1, 1}).flatten(1), weight, bias);
    };
  }

  std::vector<at::Tensor> parameters;

 private:
  at::Tensor learn(const at::Tensor& initial) {
    return parameters.emplace_back(initial.set_requires_grad(true));
  }

  at::TensorOptions options_;
  at::MemoryFormat format_;
  std::int64_t channels_ = 3;
};

}  // namespace

Network make_network(const std::string& name, std::int64_t classes, c10::Device device,
                     bool channels_last) {
  Builder make(device, channels_last);
  std::vector<Layer> layers;
  if (name == "small") {
    layers = {make.convolution(16, 5, 4), relu, make.convolution(32, 3, 2), relu,
              make.convolution(64, 3, 2), relu};
  } else {
    const bool deep = name == "resnet50";
    layers = {make.convolution(64, 7, 2), relu,
              [](const at::Tensor& x) { return at::max_pool2d(x, 3, 2, 1); }};
    std::int64_t width = 64;
    for (const int blocks : deep ? std::array{3, 4, 6, 3} : std::array{2, 2, 2, 2}) {
      for (int block = 0; block < blocks; ++block) {
        layers.push_back(make.residual(width, block == 0 && width > 64 ? 2 : 1, deep));
      }
      width *= 2;
    }
  }
  layers.push_back(make.classifier(classes));
  return {.parameters = std::move(make.parameters), .forward = chain(std::move(layers))};
}

}  // namespace feedrate
