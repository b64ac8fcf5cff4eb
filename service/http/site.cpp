#include "service/http/site.h"

#include <fmt/format.h>

#include "loader/json_text.h"
#include "loader/text.h"
#include "loader/within.h"
#include "reports/document.h"
#include "reports/html/overview.h"
#include "reports/html/page.h"
#include "service/lookup.h"
#include "tuner/study_check.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

using enum StudyFilter::Best;

constexpr std::size_t kMostDocuments = 20'000;
constexpr std::size_t kRecent = 20;
constexpr std::size_t kPageRows = 200;
constexpr std::size_t kMostRows = 2000;

std::optional<std::string> after(const std::string& path, std::string_view start) {
  return path.starts_with(start) ? std::optional(path.substr(start.size())) : std::nullopt;
}

}  // namespace

std::string Site::get(const std::string& path, const Query& query) {
  const std::scoped_lock lock(mutex_);
  if (path == "/api/best") {
    return best(query);
  }
  if (path == "/api/machines") {
    return machines_document(store_->machines());
  }
  if (path == "/api/studies") {
    return listing(query);
  }
  if (const auto id = after(path, "/api/studies/")) {
    return to_line(whole_json(study(*id)));
  }
  return page(path, query);
}

std::string Site::post_study(const std::string& body) {
  const Study given = checked_study(parse_shallow(body));
  const std::scoped_lock lock(mutex_);
  const auto [id, changed] = store_->save(given);
  return to_line({{"study", id}, {"changed", changed}});
}

std::string Site::best(const Query& query) {
  StudyFilter filter = filter_in(query);
  if (!filter.machine) {
    throw std::invalid_argument("give machine=, a fingerprint or a host name");
  }
  filter.best = kOfMachineAndWorkload;
  const auto ids = store_->ids(filter);
  if (ids.empty()) {
    throw NotFound("no finished study matches");
  }
  if (!documents_.contains(ids.front())) {
    std::string document = config_document(study(std::to_string(ids.front())));
    if (documents_.size() == kMostDocuments) {
      documents_.erase(documents_.begin());
    }
    documents_[ids.front()] = std::move(document);
  }
  return documents_[ids.front()];
}

std::string Site::listing(const Query& query) const {
  const std::int64_t limit = whole_number_in(query, "limit").value_or(100);
  within("limit", static_cast<double>(limit), 1, kMaxListed);
  Json records = Json::array();
  for (const Study& each : first_studies(*store_, filter_in(query), limit)) {
    records.emplace_back(each)["study"] = each.id.value();
  }
  return to_line(records);
}

Study Site::study(std::string_view id) const {
  const auto number = number_of<std::int64_t>(id);
  if (auto found = number ? newest_study(*store_, {.id = number}) : std::nullopt) {
    return std::move(*found);
  }
  throw NotFound(fmt::format("there is no study {}", id));
}

std::string Site::page(const std::string& path, const Query& query) const {
  const auto first = [&](StudyFilter filter, std::size_t most) {
    filter.brief = true;
    return first_studies(*store_, filter, most);
  };
  if (path == "/") {
    return home_page(store_->machines(), first({.best = kOfWorkload}, kPageRows),
                     first({}, kRecent));
  }
  if (path == "/history") {
    return history_page(first({.before = whole_number_in(query, "before")}, kPageRows), kPageRows);
  }
  if (const auto id = after(path, "/studies/")) {
    return report_page(study(*id), true);
  }
  if (const auto machine = after(path, "/machines/")) {
    if (const auto recent = first({.machine = machine}, kPageRows); !recent.empty()) {
      return machine_page(first({.machine = machine, .best = kOfMachineAndWorkload}, kMostRows),
                          recent);
    }
  }
  if (const auto workload = after(path, "/workloads/")) {
    if (const auto bests = first({.workload = workload, .best = kOfMachineAndWorkload}, kMostRows);
        !bests.empty()) {
      return workload_page(bests);
    }
  }
  throw NotFound("there is nothing at " + path);
}

}  // namespace feedrate
