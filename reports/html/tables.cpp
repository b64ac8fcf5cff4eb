#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "reports/html/frame.h"
#include "reports/html/sections.h"
#include "reports/text.h"
#include "reports/units.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

// A setting that never varies needs no column.
std::vector<std::pair<std::string, Value>> searched_in(const Study& study, Config config) {
  std::erase_if(config, [&](const auto& setting) {
    return !is_searched(study.space, setting.first) && !study.baseline.contains(setting.first);
  });
  return in_order(config);
}

Html number_cell(std::optional<double> number, const std::string& text) {
  return number ? html(R"(<td data-key="{}">{}</td>)", *number, text) : html("<td></td>");
}

Html scrolling(const char* style, const Html& head, const Html& body) {
  return html(
      R"(<div class="scroll" tabindex="0"><table class="{}"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      style, head, body);
}

Html map_cell(const Belief* cell, double best, bool chosen) {
  if (cell == nullptr) {
    return html(
        R"(<td class="none" title="ruled out: it fails, or would not fit in memory">×</td>)");
  }
  const double share = cell->samples_per_second / best;
  // Most of the colour goes to the last few per cent, where the choice is made.
  const double heat = std::pow(share, 4);
  return html(
      R"(<td class="{} {}" style="--heat:{:.0f}%" title="{}: about {} samples/s">{:.0f}</td>)",
      heat > 0.7 ? "hot" : "", chosen ? "chosen" : "", 100 * heat, to_text(cell->config),
      amount_text(cell->samples_per_second), 100 * share);
}

/// An optional column of the trials' table.
struct Column {
  const char* title;
  std::optional<double> (*value)(const Measurement&);
  std::string (*text)(double);
};

const std::vector<Column> kColumns{
    {"samples/s", [](const Measurement& m) { return std::optional(m.rate()); }, amount_text},
    {"waiting",
     [](const Measurement& m) {
       return m.time.step_fraction ? m.time.waiting_fraction : std::nullopt;
     },
     percent_text},
    {"cores", [](const Measurement& m) { return m.usage.cpu_cores; },
     [](double cores) { return fmt::format("{:.1f}", cores); }},
    {"memory", [](const Measurement& m) { return m.usage.memory_bytes; }, bytes_text},
    {"GPU memory", [](const Measurement& m) { return m.usage.device_memory_bytes; }, bytes_text},
    {"first batch", [](const Measurement& m) { return m.startup_seconds; }, duration_text}};

std::optional<double> value_of(const Column& column, const Trial& trial) {
  return trial.measurement() != nullptr ? column.value(*trial.measurement()) : std::nullopt;
}

}  // namespace

Html batch_map(const Result& result) {
  const auto place = [](const Config& config) {
    return std::pair(number_in(config, kBatchSize).value(), number_in(config, kWorkers).value());
  };
  std::map<std::pair<double, double>, const Belief*> cells;
  std::set<double, std::greater<>> sizes;
  std::set<double> workers;
  double best = 0;
  for (const Belief& cell : result.landscape.map) {
    cells[place(cell.config)] = &cell;
    sizes.insert(place(cell.config).first);
    workers.insert(place(cell.config).second);
    best = std::max(best, cell.samples_per_second);
  }
  if (cells.empty()) {
    return {};
  }
  Html head = html(R"(<th scope="col">batch \ workers</th>)");
  for (const double count : workers) {
    head += html(R"(<th scope="col">{}</th>)", count);
  }
  Html body;
  for (const double size : sizes) {
    Html row = html(R"(<th scope="row">{}</th>)", size);
    for (const double count : workers) {
      row += map_cell(cells[{size, count}], best,
                      std::pair(size, count) == place(result.tuned.config));
    }
    body += html("<tr>{}</tr>", row);
  }
  return figure(
      "Workers and batch size", scrolling("map", head, body),
      "Each cell is the model's estimate as a percentage of the best, with prefetch at its best. "
      "The outlined cell is the choice, and a cross is ruled out. Cells far from any trial are "
      "guesses.",
      true);
}

Html rank_table(const Result& result) {
  return result.typical.by_rank.empty()
             ? Html{}
             : figure("Each rank", plain_table(rank_rows(result.typical)),
                      "From one probe of the tuned settings on all ranks at once. The job runs at "
                      "the pace of the slowest, which every other figure here is of.",
                      true);
}

Html batch_size_table(const Study& study) {
  const Result& result = study.result.value();
  Html head;
  Html body;
  for (const auto& [config, rate, interval] : result.landscape.by_batch_size) {
    head = {};
    Html row;
    for (const auto& [name, value] : searched_in(study, config)) {
      head += html("<th>{}</th>", name);
      row += html("<td>{}</td>", to_text(value));
    }
    body += html(R"(<tr class="{}">{}<td>{}</td><td>{} to {}</td></tr>)",
                 config == result.tuned.config ? "chosen" : "", row, amount_text(rate),
                 amount_text(interval[0]), amount_text(interval[1]));
  }
  return body.text.empty()
             ? Html{}
             : figure("The best tried at each batch size",
                      scrolling("", head += html("<th>samples/s</th><th>95% interval</th>"), body),
                      "Batch size changes training too. If yours is fixed, take its row, or tune "
                      "again with --batch-size. The speeds are the model's estimates.",
                      true);
}

Html trial_table(const Study& study) {
  if (study.trials.empty()) {
    return {};
  }
  std::vector<Column> columns;
  std::ranges::copy_if(kColumns, std::back_inserter(columns), [&](const Column& column) {
    return std::ranges::any_of(
        study.trials, [&](const Trial& trial) { return value_of(column, trial).has_value(); });
  });
  Html head;
  const auto add_title = [&](const std::string& title) {
    head += html(R"(<th scope="col"><button>{}</button></th>)", title);
  };
  add_title("#");

  for (const auto& [name, value] : searched_in(study, study.trials.front().config)) {
    add_title(name);
  }
  for (const Column& column : columns) {
    add_title(column.title);
  }
  add_title("phase");
  add_title("outcome");

  Html body;
  int number = 0;
  for (const Trial& trial : study.trials) {
    Html row = html(R"(<td data-key="{0}">{0}</td>)", ++number);
    for (const auto& [name, value] : searched_in(study, trial.config)) {
      row += as_number(value) ? number_cell(as_number(value), to_text(value))
                              : html("<td>{}</td>", to_text(value));
    }
    for (const Column& column : columns) {
      const auto value = value_of(column, trial);
      row += number_cell(value, column.text(value.value_or(0)));
    }
    row += html("<td>{}</td>", Json(trial.phase).get<std::string>());
    if (const Failure* failure = trial.failure()) {
      const std::string kind = to_text(failure->kind);
      row += html(R"(<td class="failure">{}{}</td>)", kind,
                  failure->message == kind ? "" : ": " + failure->message);
    } else {
      row += html("<td>{}</td>", trial.measurement()->estimate ? "estimate" : "measured");
    }
    body += html(R"(<tr class="{}">{}</tr>)",
                 study.result && trial.config == study.result->tuned.config ? "chosen" : "", row);
  }
  return figure("All trials", scrolling("sortable", head, body),
                "Select a heading to sort by it. Shaded rows have the tuned settings. A failure is "
                "left out of the speeds, not counted as zero.",
                true);
}

}  // namespace feedrate
