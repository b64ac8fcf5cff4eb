#include "tests/simulator/node.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>
#include <vector>

namespace feedrate::testing {

Setting Setting::from(const Config& config) {
  const auto whole = [&](const char* name, int usual) {
    return static_cast<int>(number_in(config, name).value_or(usual));
  };
  const int workers = whole(kWorkers, 0);
  return {.workers = workers,
          .batch_size = whole(kBatchSize, 64),
          .prefetch = whole(kPrefetch, 2),
          .pinned = whole(kPinMemory, 0) != 0};
}

double Traits::size(double low, double high) {
  const double jitter = sibling_ ? std::uniform_real_distribution(-0.29, 0.29)(jitter_) : 0;
  return std::exp(between(std::log(low), std::log(high)) + jitter);
}

Space Node::space() {
  return {parse_parameter(kWorkers, "0..96"), parse_parameter(kBatchSize, "8..512"),
          parse_parameter(kPrefetch, "1..16"), parse_parameter(kPinMemory, "false,true")};
}

std::optional<double> Node::true_rate(const Setting& setting) {
  if (!has_memory_for(setting)) {
    return std::nullopt;
  }
  const auto [known, added] = rates_.try_emplace(setting);
  return added ? known->second = compute_rate(setting) : known->second;
}

Outcome Node::probe(const Request& request) {
  const Setting setting = Setting::from(request.params);
  auto rate = true_rate(setting);
  if (!rate) {
    return Failure{.kind = Failure::Kind::kOutOfMemory, .message = "out_of_memory", .seconds = 0.2};
  }
  // It runs to the end of a batch.
  const double seconds = request.seconds + setting.batch_size / *rate / 2;
  *rate *= std::exp(std::normal_distribution(0.0, 0.03 / std::sqrt(seconds))(noise_));
  if (std::bernoulli_distribution(0.05)(noise_)) {
    *rate *= std::uniform_real_distribution(0.5, 0.85)(noise_);
  }
  return Measurement{.samples = *rate * seconds, .seconds = seconds};
}

double Node::best_rate() {
  const auto best_of = [&](Setting setting, const auto& counts) {
    double best = 0;
    for (const int workers : counts) {
      setting.workers = workers;
      best = std::max(best, true_rate(setting).value_or(0));
    }
    return best;
  };
  std::vector<std::pair<double, Setting>> lines;
  for (int batch_size = 8; batch_size <= 512; batch_size *= 2) {
    for (int prefetch = 1; prefetch <= 16; ++prefetch) {
      for (const bool pinned : {false, true}) {
        Setting most{96, batch_size, prefetch, pinned};
        while (most.workers > 0 && !has_memory_for(most)) {
          --most.workers;
        }
        lines.emplace_back(
            best_of(most, std::array{3, 5, 8, 11, 15, 20, 26, 34, 44, 56, 72, most.workers}), most);
      }
    }
  }
  std::ranges::sort(lines, std::greater());
  double best = 0;
  for (const auto& [rough, setting] : std::span(lines).first(16)) {
    best = std::max(best, best_of(setting, std::views::iota(0, 97)));
  }
  return best;
}

}  // namespace feedrate::testing
