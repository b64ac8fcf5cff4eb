#include "reports/html/page.h"

#include <fmt/ranges.h>

#include <sstream>

#include "reports/caveats.h"
#include "reports/document.h"
#include "reports/html/frame.h"
#include "reports/html/sections.h"
#include "reports/text.h"
#include "reports/units.h"
#include "reports/verdict.h"

namespace feedrate {
namespace {

// A line may break between words, but not at the hyphens of a flag.
Html snippet(const char* label, const std::string& code) {
  std::istringstream stream(code.substr(0, code.find_last_not_of('\n') + 1));
  Html words;
  for (std::string word; std::getline(stream, word, ' ');) {
    words += html("{}<i>{}</i>", words.text.empty() ? "" : " ", word);
  }
  return html(
      R"(<div class="snippet"><span>{0}</span><code>{1}</code><button aria-label="Copy: {0}">Copy</button></div>)",
      label, words);
}

Html answer(const Study& study) {
  Html top = html(R"(<h1 class="{}">{}</h1>)", study.result ? "" : "unfinished", verdict_of(study));
  for (const auto& sentence :
       {advice_of(study), decoded_sentence_of(study), job_sentence_of(study)}) {
    top += sentence ? html(R"(<p class="lead">{}</p>)", *sentence) : Html{};
  }
  if (study.result) {
    Html tiles;
    for (const auto& [name, value] : in_order(study.result->tuned.config)) {
      tiles += html("<div><dt>{}</dt><dd>{}</dd></div>", name, to_text(value));
    }
    top += html(R"(<div class="card"><dl class="settings">{}</dl>{}{}</div>)", tiles,
                snippet("Shell", settings_text(study)), snippet("Python", python_document(study)));
  }
  return top += notes_list(caveats_of(study));
}

std::string ranges_text(const Space& space) {
  constexpr std::size_t kListed = 8;
  std::vector<std::string> parts;
  for (const auto& [name, values] : space) {
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const Value& value : values) {
      words.push_back(to_text(value));
    }
    parts.push_back(words.size() > kListed
                        ? fmt::format("{} {} to {}", name, words.front(), words.back())
                        : fmt::format("{} {}", name, fmt::join(words, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

Html context(const Study& study) {
  std::vector<std::pair<const char*, Html>> facts;
  const auto add = [&](const char* name, const std::string& text) {
    facts.emplace_back(name, html("{}", text));
  };
  const Machine& machine = study.machine;
  add("Machine", fmt::format("{} (fingerprint {})", describe(machine), machine.fingerprint));
  add("Host",
      machine.host + (machine.cpu_quota ? fmt::format(", with a quota of {:.2f} of {} CPUs",
                                                      *machine.cpu_quota, machine.allowed_cpus)
                                        : ""));
  add("Workload", study.workload.name);
  if (study.result) {
    const Measurement& typical = study.result->typical;
    if (const auto cache = cache_state_of(typical)) {
      add("Page cache", *cache);
    }
    if (typical.usage.device_memory_bytes) {
      add("GPU utilisation", typical.usage.gpu_utilization
                                 ? percent_text(*typical.usage.gpu_utilization)
                                 : "unavailable");
    }
  }
  add("Searched", ranges_text(study.space));
  const bool early = study.result && study.result->stopped == "converged";
  add("Time",
      fmt::format("{} of a budget of {}{}{}{}", duration_text(study.spent_seconds),
                  duration_text(study.budget_seconds),
                  early ? "; more probes were not worth their time" : "",
                  study.warm_start ? fmt::format("; started from study {}", *study.warm_start) : "",
                  study.resumed_from
                      ? fmt::format("; carried on from study {}", *study.resumed_from)
                      : ""));
  facts.emplace_back("Command", html("<code>{}</code>", study.command_line));
  return facts_card(facts);
}

}  // namespace

std::string report_page(const Study& study, bool served) {
  const std::string name = study.id ? fmt::format("study {}", *study.id) : "study";
  Html body =
      html(R"(<header><p class="workload">{}</p>{}</header>)", study.workload.name, answer(study));
  Html measured;
  Html settings = setting_curves(study);
  if (study.result) {
    measured = speed_bars(*study.result) += time_bars(*study.result);
    measured += rank_table(*study.result);
    (settings += batch_map(*study.result)) += batch_size_table(study);
  }
  body += section("What was measured", (measured += progress_chart(study)) += memory_chart(study));
  body += section("What each setting does", settings);
  body += section("Trials", trial_table(study));
  body += section("Machine and command", context(study));
  return page_of(name + ": " + study.workload.name,
                 html("{} · {} · {}{}", name, study.machine.host, date_text(study.started),
                      served ? html(" · {}", site_links()) : Html{}),
                 body);
}

}  // namespace feedrate
