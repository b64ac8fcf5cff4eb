#include <algorithm>
#include <cctype>

#include "reports/html/plot.h"
#include "reports/html/sections.h"
#include "reports/units.h"
#include "reports/verdict.h"

namespace feedrate {
namespace {

struct Share {
  const char* style;
  std::string name;
  std::optional<double> amount;
};

Html stack(const std::string& title, std::vector<Share> shares, std::string (*text)(double)) {
  std::erase_if(shares, [](const Share& share) { return !share.amount; });
  Html parts;
  std::vector<std::pair<const char*, std::string>> entries;
  for (const auto& [style, name, amount] : shares) {
    parts += html(R"(<span class="{}" style="flex-grow:{:.0f}"></span>)", style, *amount * 1e7);
    entries.emplace_back(style, name + ' ' + text(*amount));
  }
  return shares.empty() ? Html{}
                        : html(R"(<div class="row"><b>{}</b><div class="stack">{}</div>{}</div>)",
                               title, parts, legend(entries));
}

Html loop_stack(const std::string& title, const TimeUse& time) {
  if (!time.step_fraction) {
    return {};
  }
  return stack(title,
               {{"step", "step", time.step_fraction},
                {"transfer", "transfer", time.transfer_fraction},
                {"waiting", "waiting for data", time.waiting_fraction}},
               percent_text);
}

}  // namespace

Html rate_bars(const std::vector<Bar>& bars) {
  double most = 0;
  for (const auto& [name, style, figure, caption] : bars) {
    const double rate = figure.samples_per_second.value_or(0);
    most = std::max(most, std::min(figure.interval.value_or(Interval{rate, rate})[1], 1.3 * rate));
  }
  const auto percent = [&](double rate) { return std::min(100.0, 100 * rate / most); };
  Html rows;
  for (const auto& [name, style, figure, caption] : bars) {
    Html value = html("<strong>failed</strong> {}", figure.failure.value_or(""));
    Html bar;
    if (figure.samples_per_second) {
      value = html("<strong>{}</strong>", amount_text(*figure.samples_per_second));
      bar = html(R"(<span class="{}" style="width:{:.2f}%"></span>)", style,
                 percent(*figure.samples_per_second));
    }
    if (figure.interval) {
      const auto [low, high] = *figure.interval;
      value += html(" {} to {}", amount_text(low), amount_text(high));
      bar += html(R"(<span class="whisker" style="left:{:.2f}%;right:{:.2f}%"></span>)",
                  percent(low), 100 - percent(high));
    }
    rows += html(
        R"(<div class="row"><b>{}</b><span class="value">{}</span><div class="track">{}</div><small>{}</small></div>)",
        name, value, bar, caption);
  }
  return rows;
}

Html speed_bars(const Result& result) {
  std::vector<Bar> bars;
  for (const auto& [name, figure] : figures_of(result)) {
    bars.push_back({.name = static_cast<char>(std::toupper(name.front())) + name.substr(1),
                    .style = name.substr(0, name.find_first_of(" ,")),
                    .figure = figure,
                    .caption = figure.config.empty() ? "the step alone, as with a perfect loader"
                                                     : to_text(figure.config)});
  }
  return figure("Samples a second", rate_bars(bars),
                "Longer is faster. All were measured afresh after the search, and each whisker "
                "spans a 95% interval.");
}

Html time_bars(const Result& result) {
  const TimeUse& time = result.typical.time;
  Html rows = loop_stack("Training loop, tuned", time);
  if (result.baseline_time && result.baseline.config != result.tuned.config) {
    rows += loop_stack("Training loop, baseline", *result.baseline_time);
  }
  rows += stack("One sample, in a worker",
                {{"read", "read", time.read_seconds},
                 {"decode", "decode", time.decode_seconds},
                 {"transform", "transform", time.transform_seconds}},
                duration_text);
  return figure("Where the time goes", rows,
                time.step_fraction ? "A well-fed loop is all step. If it waits, the longest part "
                                     "of a worker's bar is the one to shorten."
                                   : "The longest part is the one to shorten. Give --model or "
                                     "--step-ms to see how long a training step would wait.");
}

}  // namespace feedrate
