// Times the choice of the next trial, with the model's refit, as a search grows past 100 trials.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "loader/system/clock.h"
#include "tests/simulator/formula_node.h"
#include "tuner/search.h"

int main() try {
  using namespace feedrate;
  const Grid grid(testing::Node::space());
  std::vector<double> milliseconds;
  for (int seed = 0; seed < 10; ++seed) {
    testing::FormulaNode node(seed, 0, seed);
    Search search(grid, [](Point) { return true; }, grid.size() / 3, seed);
    Point next = search.suggest(0.5).value().point;
    for (int measured = 0; measured < 110;) {
      const Outcome outcome = node.probe({.params = grid.config(next), .seconds = 0.5});
      measured += std::holds_alternative<Measurement>(outcome) ? 1 : 0;
      const double start = now_seconds();
      search.tell(next, outcome);
      next = search.suggest(0.5).value().point;
      if (measured >= 100) {
        milliseconds.push_back(1000 * (now_seconds() - start));
      }
    }
  }
  fmt::print("100 to 110 measured trials, {} settings: median {:.1f} ms, worst {:.1f} ms\n",
             grid.size(), median(milliseconds), std::ranges::max(milliseconds));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
