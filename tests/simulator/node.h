#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>

#include "probes/records/target.h"
#include "tuner/space.h"

namespace feedrate::testing {

struct Setting {
  int workers = 0;
  int batch_size = 64;
  int prefetch = 2;
  bool pinned = false;

  static Setting from(const Config& config);
  auto operator<=>(const Setting&) const = default;
};

/// A simulated training node. A probe gives its true rate with 3% noise in a second, more in less,
/// and one probe in twenty is far slower.
class Node : public Target {
 public:
  explicit Node(std::uint64_t noise_seed) : noise_(noise_seed) {}

  /// Workers 0..96, batches 8..512, prefetch 1..16 and pinning.
  static Space space();

  Outcome probe(const Request& request) override;

  /// Absent if it runs out of memory.
  std::optional<double> true_rate(const Setting& setting);
  /// Tries a dozen worker counts with every other setting, then all counts with the best of those.
  double best_rate();

  virtual std::string kind() const = 0;

 protected:
  virtual bool has_memory_for(const Setting& setting) const = 0;
  virtual double compute_rate(const Setting& setting) const = 0;

 private:
  std::mt19937_64 noise_;
  std::map<Setting, double> rates_;
};

/// Draws a node's traits. A sibling has the same draws, with each size off by up to a third, as
/// another machine has that runs the same job.
class Traits {
 public:
  Traits(std::uint64_t seed, std::uint64_t sibling)
      : random_(seed), jitter_(seed * 977 + sibling), sibling_(sibling != 0) {}

  /// Evenly on a log scale.
  double size(double low, double high);
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  bool chance(double odds) { return between(0, 1) < odds; }

 private:
  std::mt19937_64 random_;
  std::mt19937_64 jitter_;
  bool sibling_;
};

}  // namespace feedrate::testing
