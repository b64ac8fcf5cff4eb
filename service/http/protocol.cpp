#include "service/http/protocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "loader/text.h"

namespace feedrate {
namespace {

template <class T>
using Field = std::pair<const char*, T StudyFilter::*>;

constexpr auto kTexts =
    std::to_array<Field<std::optional<std::string>>>({{"machine", &StudyFilter::machine},
                                                      {"workload", &StudyFilter::workload},
                                                      {"question", &StudyFilter::question},
                                                      {"target", &StudyFilter::target},
                                                      {"subject", &StudyFilter::subject}});
constexpr auto kNumbers = std::to_array<Field<std::optional<std::int64_t>>>(
    {{"study", &StudyFilter::id}, {"before", &StudyFilter::before}});
constexpr auto kSwitches = std::to_array<Field<bool>>(
    {{"finished", &StudyFilter::finished_only}, {"brief", &StudyFilter::brief}});
constexpr auto kBests = std::to_array<std::string_view>({"workload", "machine"});

}  // namespace

Query query_of(const StudyFilter& filter) {
  Query query;
  for (const auto& [name, field] : kTexts) {
    if (const auto& text = filter.*field) {
      query.emplace(name, *text);
    }
  }
  for (const auto& [name, field] : kNumbers) {
    if (const auto& number = filter.*field) {
      query.emplace(name, std::to_string(*number));
    }
  }
  for (const auto& [name, field] : kSwitches) {
    query.emplace(name, filter.*field ? "1" : "0");
  }
  if (filter.best) {
    query.emplace("best", kBests.at(static_cast<std::size_t>(*filter.best)));
  }
  return query;
}

std::optional<std::int64_t> whole_number_in(const Query& query, const std::string& name) {
  const auto found = query.find(name);
  if (found == query.end()) {
    return std::nullopt;
  }
  if (const auto number = number_of<std::int64_t>(found->second)) {
    return number;
  }
  throw std::invalid_argument(fmt::format("{} is a whole number, not '{}'", name, found->second));
}

StudyFilter filter_in(const Query& query) {
  StudyFilter filter;
  for (const auto& parameter : query) {
    const auto& [name, text] = parameter;
    const auto named = [&](const auto& fields) {
      const auto* found = std::ranges::find_if(
          fields, [&](const auto& field) { return parameter.first == field.first; });
      return found == fields.end() ? nullptr : found->second;
    };
    if (const auto field = named(kTexts)) {
      filter.*field = text;
    } else if (const auto number = named(kNumbers)) {
      filter.*number = whole_number_in(query, name);
    } else if (const auto flag = named(kSwitches)) {
      filter.*flag = whole_number_in(query, name) != 0;
    } else if (name == "best" && among(kBests, text)) {
      filter.best =
          static_cast<StudyFilter::Best>(std::ranges::find(kBests, text) - kBests.begin());
    } else if (name != "limit") {
      throw std::invalid_argument(fmt::format("studies cannot be found by {}={}", name, text));
    }
  }
  return filter;
}

}  // namespace feedrate
