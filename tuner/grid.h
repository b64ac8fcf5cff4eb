#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tuner/space.h"

namespace feedrate {

/// One combination of values, by its number.
using Point = std::uint64_t;

/// The settings that a pipeline's shape depends on. Those not in the space are absent.
struct Knobs {
  std::optional<double> workers;
  std::optional<double> batch_size;
  std::optional<double> prefetch;
  std::optional<double> pin_memory;
};

/// Numbers the combinations of a space. An axis is a parameter.
class Grid {
 public:
  explicit Grid(Space space);

  const Space& space() const { return space_; }
  Point size() const { return strides_.back(); }

  std::size_t index(Point point, std::size_t axis) const {
    return point / strides_[axis] % space_[axis].values.size();
  }
  Point with(Point point, std::size_t axis, std::size_t index) const;
  std::optional<std::size_t> axis(const std::string& name) const;

  /// Whether only knobs are searched.
  bool is_pipeline() const;

  Config config(Point point) const;
  Knobs knobs(Point point) const;
  /// `from`, with each setting in `config` moved to the nearest value that the space has.
  Point nearest(const Config& config, Point from = 0) const;
  std::optional<Point> find(const Config& config) const;

  /// Prefetch does nothing without workers, so one value of it stands for all there.
  Point canonical(Point point) const;
  /// The canonical points that differ from `point` only along `axis`.
  std::vector<Point> line(Point point, std::size_t axis) const;

  /// Every canonical point, or if there are more than `most`, about that many spread over the
  /// space.
  std::vector<Point> spread(std::size_t most, std::uint64_t seed) const;

  /// About `count` of an axis's indices, evenly on a log scale, with both ends.
  std::vector<std::size_t> ladder(std::size_t axis, std::size_t count) const;

  /// Fewest workers first, then least memory, then the smallest batch.
  bool cheaper(Point one, Point other) const;

 private:
  Space space_;
  std::vector<Point> strides_{1};
  std::vector<std::vector<double>> numbers_;
  std::optional<std::size_t> workers_;
  std::optional<std::size_t> batch_size_;
  std::optional<std::size_t> prefetch_;
  std::optional<std::size_t> pin_memory_;
};

}  // namespace feedrate
