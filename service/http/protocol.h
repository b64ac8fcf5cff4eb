#pragma once

#include <map>
#include <string>

#include "store/store.h"

// What the server and its clients agree on. docs/service.md describes it.
namespace feedrate {

constexpr std::size_t kMaxBodyBytes = 32 << 20;
constexpr std::int64_t kMaxListed = 1000;
constexpr const char* kJsonType = "application/json";
/// The user name in HTTP's basic authentication, whose password is the token.
constexpr const char* kUser = "feedrate";

using Query = std::multimap<std::string, std::string>;

Query query_of(const StudyFilter& filter);

/// Each throws std::invalid_argument. A filter's query may also hold `limit`.
StudyFilter filter_in(const Query& query);
std::optional<std::int64_t> whole_number_in(const Query& query, const std::string& name);

}  // namespace feedrate
