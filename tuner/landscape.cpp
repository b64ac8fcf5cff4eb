#include "tuner/landscape.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace feedrate {
namespace {

constexpr std::size_t kCurvePoints = 32;
constexpr std::size_t kMapSide = 14;

// About `count` of an axis's indices, denser at the low end, with the one that `kept` has.
std::set<std::size_t> thinned(const Grid& grid, std::size_t axis, std::size_t count, Point kept) {
  const auto rungs = grid.ladder(axis, count);
  std::set<std::size_t> indices(rungs.begin(), rungs.end());
  indices.insert(grid.index(kept, axis));
  return indices;
}

std::vector<Point> along(const Search& search, const Grid& grid, const std::vector<Point>& from,
                         std::size_t axis, const std::set<std::size_t>& indices) {
  std::set<Point> points;
  for (const Point start : from) {
    for (const std::size_t index : indices) {
      if (const Point point = grid.canonical(grid.with(start, axis, index));
          search.allowed(point)) {
        points.insert(point);
      }
    }
  }
  return {points.begin(), points.end()};
}

std::vector<Belief> map_of(Search& search, const Grid& grid, Point recommended) {
  const std::size_t workers = *grid.axis(kWorkers);
  const std::size_t batch = *grid.axis(kBatchSize);
  std::vector<Belief> cells;
  for (const std::size_t row : thinned(grid, batch, kMapSide, recommended)) {
    for (const std::size_t column : thinned(grid, workers, kMapSide, recommended)) {
      const Point cell = grid.with(grid.with(recommended, batch, row), workers, column);
      const std::size_t varied = grid.axis(kPrefetch).value_or(batch);
      const auto depths = varied == batch ? std::set{row} : thinned(grid, varied, 6, recommended);
      const auto beliefs = search.beliefs(along(search, grid, {cell}, varied, depths));
      if (!beliefs.empty()) {
        cells.push_back(std::ranges::max(beliefs, {}, &Belief::samples_per_second));
      }
    }
  }
  return cells;
}

}  // namespace

Landscape landscape_of(Search& search, const Grid& grid, Point recommended) {
  Landscape landscape;
  for (std::size_t axis = 0; axis < grid.space().size(); ++axis) {
    auto points =
        along(search, grid, {recommended}, axis, thinned(grid, axis, kCurvePoints, recommended));
    std::ranges::sort(points, {}, [&](Point point) { return grid.index(point, axis); });
    if (points.size() > 1) {
      landscape.curves.push_back(
          {.name = grid.space()[axis].name, .points = search.beliefs(points)});
    }
  }
  if (!is_searched(grid.space(), kBatchSize)) {
    return landscape;
  }
  if (is_searched(grid.space(), kWorkers)) {
    landscape.map = map_of(search, grid, recommended);
  }
  std::map<double, std::vector<Point>> tried;
  tried[*grid.knobs(recommended).batch_size] = {};
  for (const Point point : search.proven()) {
    tried[*grid.knobs(point).batch_size].push_back(point);
  }
  std::vector<Point> bests;
  bests.reserve(tried.size());
  for (const auto& [size, points] : tried) {
    bests.push_back(size == grid.knobs(recommended).batch_size
                        ? recommended
                        : search.cheapest_tie(points).value());
  }
  landscape.by_batch_size = search.beliefs(bests);
  return landscape;
}

}  // namespace feedrate
