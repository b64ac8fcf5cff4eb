#pragma once

#include <functional>
#include <optional>

#include "store/store.h"

namespace feedrate {

/// The newest finished study that asked the same of the same machine and workload, with its trials.
/// One that ran out of time does not answer for twice its budget.
std::optional<Study> stored_answer(const Store& store, const Study& asked);

/// The finished study likeliest to resemble `asked`, with its trials.
std::optional<Study> similar_study(const Store& store, const Study& asked);

/// The newest study that asked the same, with its trials, if it was cut off in the last week.
std::optional<Study> unfinished_study(const Store& store, const Study& asked);

/// Without their trials.
std::vector<Study> first_studies(const Store& store, const StudyFilter& filter, std::size_t most);

/// The newest study that passes `filter` and `accept`, with its trials.
std::optional<Study> newest_study(
    const Store& store, const StudyFilter& filter,
    const std::function<bool(const Study&)>& accept = [](const Study&) { return true; });

}  // namespace feedrate
