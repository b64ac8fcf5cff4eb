#include "reports/html/overview.h"

#include <algorithm>
#include <map>

#include "reports/html/frame.h"
#include "reports/html/sections.h"
#include "reports/text.h"
#include "reports/units.h"
#include "reports/verdict.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr std::size_t kMostBars = 12;

using Cells = std::vector<std::vector<Html>>;

Html text(const std::string& plain) { return html("{}", plain); }

Cells headed(std::initializer_list<const char*> titles) {
  Cells cells(1);
  std::ranges::transform(titles, std::back_inserter(cells.front()), text);
  return cells;
}

double rate_of(const Study& study) { return study.result.value().tuned.samples_per_second.value(); }

/// Makes the tables, with links if the server shows them.
struct Tables {
  Html link(const char* kind, const std::string& id, const std::string& label) const {
    return linked ? html(R"(<a href="/{}/{}">{}</a>)", kind, id, label) : text(label);
  }
  Html number(const Study& study) const {
    const std::string id = std::to_string(study.id.value());
    return link("studies", id, id);
  }
  Html workload(const Study& study) const {
    const bool has_page = study.result && study.workload.target != kLibraryTarget;
    return html(R"(<span class="long">{}</span>)",
                has_page ? link("workloads", study.workload.fingerprint, study.workload.name)
                         : text(study.workload.name));
  }
  Html host(const Study& study) const {
    return link("machines", study.machine.fingerprint, study.machine.host);
  }

  Html machines(const std::vector<MachineSummary>& summaries) const {
    Cells cells = headed({"machine", "hardware", "hosts", "studies", "last"});
    for (const auto& [machine, hosts, studies, last_started] : summaries) {
      cells.push_back({link("machines", machine.fingerprint, machine.fingerprint),
                       text(describe(machine)), text(hosts_text(hosts)), html("{}", studies),
                       text(date_text(last_started))});
    }
    return figure(count_text(static_cast<double>(summaries.size()), "machine"), plain_table(cells),
                  "Like nodes are one machine, and share their answers.", true);
  }

  Html history(const std::vector<Study>& studies) const {
    Cells cells =
        headed({"study", "started", "host", "status", "samples/s", "settings", "workload"});
    for (const Study& study : studies) {
      cells.push_back(
          {number(study), text(date_text(study.started)), host(study), text(Json(study.status)),
           text(study.result ? amount_text(rate_of(study)) : "-"),
           text(study.result ? to_text(study.result->tuned.config) : "-"), workload(study)});
    }
    return figure("Newest first", plain_table(cells), "Rates are for one rank.", true);
  }

  Html by_workload(const std::vector<Study>& bests, const char* title) const {
    Cells cells = headed({"workload", "settings", "samples/s", "host", "study"});
    for (const Study& study : bests) {
      cells.push_back({workload(study), text(to_text(study.result.value().tuned.config)),
                       text(amount_text(rate_of(study))), host(study), number(study)});
    }
    return figure(title, plain_table(cells), "Each row is a workload's newest finished study.",
                  true);
  }

  Html across_machines(std::vector<Study> bests, const std::string& title) const {
    std::ranges::stable_sort(bests, std::greater(), rate_of);
    std::vector<Bar> bars;
    Cells cells = headed({"host", "hardware", "samples/s", "of the best", "settings", "study"});
    for (const Study& study : bests) {
      const Figure& tuned = study.result.value().tuned;
      if (bars.size() < kMostBars && bests.size() > 1) {
        bars.push_back({.name = study.machine.host,
                        .style = "tuned",
                        .figure = tuned,
                        .caption = describe(study.machine)});
      }
      cells.push_back({host(study), text(describe(study.machine)),
                       text(amount_text(rate_of(study))),
                       text(percent_text(rate_of(study) / rate_of(bests.front()))),
                       text(to_text(tuned.config)), number(study)});
    }
    return figure(title, rate_bars(bars) += plain_table(cells),
                  "Samples a second at each machine's own best settings, fastest first.", true);
  }

  bool linked;
};

constexpr Tables kServed{.linked = true};

Html heading(const std::string& title, const std::string& lead) {
  return html(R"(<header><h1 class="plain">{}</h1><p class="lead">{}</p></header>)", title, lead);
}

Html summary_of(const std::vector<MachineSummary>& machines) {
  double studies = 0;
  for (const MachineSummary& machine : machines) {
    studies += static_cast<double>(machine.studies);
  }
  return machines.empty()
             ? heading("Nothing is stored yet", "Run feedrate tune with this store as its --db.")
             : heading(fmt::format("{} {} from {}", amount_text(studies),
                                   studies == 1 ? "study" : "studies",
                                   count_text(static_cast<double>(machines.size()), "machine")),
                       "The last was on " + date_text(machines.front().last_started) + '.');
}

}  // namespace

std::string overview_page(const std::vector<MachineSummary>& machines,
                          const std::vector<Study>& bests, const std::vector<Study>& history) {
  const Tables tables{.linked = false};
  std::map<std::pair<std::string, std::string>, std::vector<Study>> by_workload;
  for (const Study& study : bests) {
    by_workload[{study.workload.name, study.workload.fingerprint}].push_back(study);
  }
  Html workloads;
  for (auto& [workload, studies] : by_workload) {
    workloads += tables.across_machines(std::move(studies), workload.first);
  }
  Html body = summary_of(machines);
  body += section("Machines", tables.machines(machines));
  body += section("The best settings for each workload", workloads);
  body += section("History", tables.history(history));
  return page_of("overview", text("overview"), body);
}

std::string home_page(const std::vector<MachineSummary>& machines,
                      const std::vector<Study>& workloads, const std::vector<Study>& history) {
  Html body = summary_of(machines);
  if (!machines.empty()) {
    body += section("Machines", kServed.machines(machines));
    body += section("Workloads", kServed.by_workload(workloads, "Select one to compare machines"));
    body += section("Recent studies", kServed.history(history));
  }
  return page_of("overview", site_links(), body);
}

std::string history_page(const std::vector<Study>& history, std::size_t full) {
  Html body = section("History", kServed.history(history));
  if (history.size() == full) {
    body +=
        html(R"(<p><a href="/history?before={}">Older studies</a></p>)", history.back().id.value());
  }
  return page_of("history", site_links(), body);
}

std::string machine_page(const std::vector<Study>& bests, const std::vector<Study>& history) {
  const Machine& machine = history.front().machine;
  Html body = heading(describe(machine), "Machine " + machine.fingerprint);
  body += section("Workloads", kServed.by_workload(bests, "The best settings here"));
  body += section("History", kServed.history(history));
  return page_of("machine " + machine.fingerprint, site_links(), body);
}

std::string workload_page(const std::vector<Study>& bests) {
  const Workload& workload = bests.front().workload;
  Html body = heading(workload.name, "Workload " + workload.fingerprint);
  body += section(
      "Across machines",
      kServed.across_machines(bests, count_text(static_cast<double>(bests.size()), "machine")));
  return page_of("workload: " + workload.name, site_links(), body);
}

std::string error_page(const std::string& why) {
  return page_of("error", site_links(), heading("This cannot be shown", why));
}

}  // namespace feedrate
