#include <fmt/ranges.h>

#include "reports/comparison.h"
#include "reports/html/frame.h"
#include "reports/html/page.h"
#include "reports/html/sections.h"
#include "reports/units.h"
#include "reports/verdict.h"

namespace feedrate {
namespace {

Html library_bars(const Comparison& comparison) {
  std::vector<Bar> bars;
  for (const Entrant& entrant : comparison.entrants) {
    if (entrant.figure.samples_per_second) {
      const auto& conversion = entrant.conversion;
      bars.push_back({.name = entrant.title,
                      .style = conversion ? "cached" : "tuned",
                      .figure = entrant.figure,
                      .caption = to_text(entrant.figure.config) +
                                 (conversion ? ", after " + conversion->format : "")});
    }
  }
  bars.push_back({.name = "Decoding alone",
                  .style = "ceiling",
                  .figure = comparison.decoding_alone,
                  .caption = "the limit on the files as they are"});
  return figure("Samples a second", rate_bars(bars),
                "Longer is faster, and each whisker spans a 95% interval. Blue bars read the files "
                "as they are; grey ones need the data converted or cached first.",
                true);
}

Html context(const Comparison& comparison) {
  std::vector<std::string> versions;
  for (const Entrant& entrant : comparison.entrants) {
    if (!entrant.version.empty()) {
      versions.push_back(
          fmt::format("{} {} (torch {}{})", entrant.name, entrant.version, entrant.torch,
                      entrant.study ? fmt::format(", study {}", *entrant.study) : ""));
    }
  }
  return facts_card({{"Machine", html("{}", describe(comparison.machine))},
                     {"Samples", html("{}", amount_text(static_cast<double>(comparison.samples)))},
                     {"Libraries", html("{}", fmt::format("{}", fmt::join(versions, "; ")))},
                     {"Command", html("<code>{}</code>", comparison.command_line)}});
}

}  // namespace

std::string comparison_page(const Comparison& comparison) {
  Rows rows = ranking_rows(comparison);
  for (auto& row : rows) {
    row.pop_back();  // the bars have the settings
  }
  const auto verdicts = verdicts_of(comparison);
  Html body = html(R"(<header><p class="workload">{}</p><h1>{}</h1>{}</header>)",
                   comparison.workload.name, verdicts.front(),
                   verdicts.size() > 1 ? html(R"(<p class="lead">{}</p>)", verdicts[1]) : Html{});
  body += section(
      "The ranking",
      library_bars(comparison) += figure(
          "Each at its tuned settings", plain_table(rows),
          "CPU time and memory are of the whole process tree, Python and torch included.", true));
  body += section("What differs",
                  html(R"(<div class="card wide">{}</div>)", notes_list(remarks_on(comparison))));
  body += section("Machine and command", context(comparison));
  return page_of(
      "comparison: " + comparison.workload.name,
      html("comparison · {} · {}", comparison.machine.host, date_text(comparison.started)), body);
}

}  // namespace feedrate
