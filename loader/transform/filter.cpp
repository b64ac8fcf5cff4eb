#include "loader/transform/filter.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace feedrate {

// Output pixel i is centred at origin + (i + 1/2) * step in the source. Its weights follow a
// triangle that reaches one pixel, or one step if that is more, to each side, cut at the crop.
void Filter::build(const AxisWarp& axis, int shrink) {
  constexpr int kOne = 1 << kWeightBits;
  const double origin = static_cast<double>(axis.source_begin) / shrink;
  const double step = static_cast<double>(axis.source_length) / shrink / axis.scaled;
  const double reach = std::max(step, 1.0);
  const int low = axis.source_begin / shrink;
  const int high = (axis.source_begin + axis.source_length + shrink - 1) / shrink;

  outputs.resize(axis.window_length);
  weights.clear();
  begin = high - 1;
  end = low;
  for (int i = 0; i < axis.window_length; ++i) {
    const int scaled = axis.window_begin + (axis.flip ? axis.window_length - 1 - i : i);
    if (scaled < 0 || scaled >= axis.scaled) {
      outputs[i] = {};
      continue;
    }
    const double centre = origin + (scaled + 0.5) * step - 0.5;
    const int first = std::max(low, static_cast<int>(centre - reach + 1));
    const int stop = std::clamp(static_cast<int>(centre + reach + 1 - 1e-9), first + 1, high);
    const auto height = [&](int x) { return std::max(reach - std::abs(x - centre), 1e-12); };
    double total = 0;
    for (int x = first; x < stop; ++x) {
      total += height(x);
    }
    outputs[i] = {
        .first = first, .count = stop - first, .weights_at = static_cast<int>(weights.size())};
    // Rounding the running sum, not each weight, keeps the total at one.
    const double unit = kOne / total;
    double sum = 0.5;
    for (int x = first, given = 0; x < stop; ++x) {
      sum += height(x) * unit;
      const int weight =
          std::min<int>(static_cast<int>(sum) - given, std::numeric_limits<std::int16_t>::max());
      weights.push_back(static_cast<std::int16_t>(weight));
      given += weight;
    }
    begin = std::min(begin, first);
    end = std::max(end, stop);
  }
  end = std::max(end, begin + 1);
}

}  // namespace feedrate
