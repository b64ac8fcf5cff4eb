#include "reports/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "reports/units.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

using Entrants = std::vector<const Entrant*>;

Entrants that_ran(const Comparison& comparison) {
  Entrants entrants;
  for (const Entrant& entrant : comparison.entrants) {
    if (entrant.figure.samples_per_second) {
      entrants.push_back(&entrant);
    }
  }
  return entrants;
}

double rate_of(const Entrant& entrant) { return entrant.figure.samples_per_second.value(); }

/// Absent if `one` is within noise of `other`. Otherwise any doubt, as a sentence: few rounds give
/// intervals so wide that they would hide any lead.
std::optional<std::string> doubt_of_lead(const Entrant& one, const Entrant& other) {
  if (one.figure.interval && other.figure.interval && rate_of(one) > 1.01 * rate_of(other) &&
      (*one.figure.interval)[0] > (*other.figure.interval)[1]) {
    return "";
  }
  return rate_of(one) > 1.25 * rate_of(other) ? std::optional(" Raise --rounds to be sure of it.")
                                              : std::nullopt;
}

std::string lead_of(const Entrants& entrants) {
  const Entrant& first = *entrants.front();
  const std::string rate = amount_text(rate_of(first));
  if (entrants.size() == 1) {
    return fmt::format("only {} ran, at {} samples/s.", first.title, rate);
  }
  const Entrant& second = *entrants[1];
  const auto doubt = doubt_of_lead(first, second);
  return doubt ? fmt::format("{} is fastest: {} samples/s, {:.2f}x {}.{}", first.title, rate,
                             rate_of(first) / rate_of(second), second.title, *doubt)
               : fmt::format("{} leads with {} samples/s, within noise of {}.", first.title, rate,
                             second.title);
}

}  // namespace

std::vector<std::string> verdicts_of(const Comparison& comparison) {
  const Entrants all = that_ran(comparison);
  if (all.empty()) {
    return {"No library ran."};
  }
  Entrants direct = all;
  std::erase_if(direct, [](const Entrant* entrant) { return entrant->conversion; });
  if (direct.empty()) {
    return {"On converted data, " + lead_of(all)};
  }
  std::vector<std::string> verdicts{"On the files as they are, " + lead_of(direct)};
  if (const Entrant& best = *all.front(); best.conversion) {
    const auto doubt = doubt_of_lead(best, *direct.front());
    verdicts.push_back(
        doubt ? fmt::format("\"{}\" is {:.2f}x that, after {} of preparing and with {} more.{}",
                            best.title, rate_of(best) / rate_of(*direct.front()),
                            duration_text(best.conversion->seconds),
                            bytes_text(best.conversion->bytes), *doubt)
              : "Converting the data gains nothing beyond noise.");
  }
  return verdicts;
}

Rows ranking_rows(const Comparison& comparison) {
  Rows rows{{"library", "samples/s", "95% interval", "of feedrate", "CPU/sample", "memory",
             "first batch", "conversion", "settings"}};
  for (const Entrant* entrant : that_ran(comparison)) {
    const auto& interval = entrant->figure.interval;
    const auto& conversion = entrant->conversion;
    Config settings = entrant->figure.config;
    std::erase_if(settings, [](const auto& setting) { return setting.second == Value(false); });
    rows.push_back(
        {entrant->title, amount_text(rate_of(*entrant)),
         interval ? amount_text((*interval)[0]) + " to " + amount_text((*interval)[1]) : "-",
         entrant->ratio ? fmt::format("{:.2f}x", entrant->ratio->ratio) : "-",
         or_dash(entrant->cpu_seconds, duration_text), or_dash(entrant->memory_bytes, bytes_text),
         or_dash(entrant->first_batch_seconds, duration_text),
         conversion ? duration_text(conversion->seconds) + ", " + bytes_text(conversion->bytes)
                    : "none",
         to_text(settings)});
  }
  return rows;
}

std::vector<std::string> remarks_on(const Comparison& comparison) {
  std::vector<std::string> remarks;
  if (const auto limit = comparison.decoding_alone.samples_per_second) {
    remarks.push_back(
        fmt::format("Decoding the same crops of these files on all cores, and nothing else, gives "
                    "{} samples/s.",
                    amount_text(*limit)));
  }
  std::map<std::string, std::vector<std::string>> failed;
  for (const Entrant& entrant : comparison.entrants) {
    if (entrant.figure.failure) {
      failed[*entrant.figure.failure].push_back(entrant.name);
    } else if (entrant.conversion || !entrant.differences.empty()) {
      std::vector<std::string> sentences = entrant.differences;
      if (entrant.conversion) {
        sentences.insert(sentences.begin(), "It needs " + entrant.conversion->format + '.');
      }
      remarks.push_back(fmt::format("{}: {}", entrant.title, fmt::join(sentences, " ")));
    }
  }
  for (const auto& [cause, names] : failed) {
    remarks.push_back(fmt::format("{} did not run: {}{}", fmt::join(names, " and "), cause,
                                  cause.ends_with('.') ? "" : "."));
  }
  remarks.insert(remarks.end(), comparison.notes.begin(), comparison.notes.end());
  return remarks;
}

std::string comparison_text(const Comparison& comparison) {
  std::string text = paragraph(comparison.workload.name) + '\n';
  for (const std::string& verdict : verdicts_of(comparison)) {
    text += paragraph(verdict);
  }
  const Rows rows = ranking_rows(comparison);
  return text + (rows.size() > 1 ? '\n' + table(rows, "  ") : "") +
         notes_text(remarks_on(comparison));
}

std::string comparison_document(const Comparison& comparison) {
  Json libraries = Json::array();
  for (const Entrant& entrant : comparison.entrants) {
    Json library = entrant;
    library.update(entrant.figure);
    libraries.push_back(library);
  }
  Json decoding_alone = comparison.decoding_alone;
  decoding_alone.erase("config");
  return to_line({{"verdicts", verdicts_of(comparison)},
                  {"libraries", libraries},
                  {"decoding_alone", decoding_alone},
                  {"samples", comparison.samples},
                  {"workload", comparison.workload.name},
                  {"machine", comparison.machine},
                  {"notes", comparison.notes}},
                 2) +
         '\n';
}

}  // namespace feedrate
