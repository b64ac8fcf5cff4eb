#pragma once

#include "probes/records/json.h"
#include "tuner/study.h"

namespace feedrate {

/// Reads what whole_json() wrote, from a source that is not trusted. All that takes a Study can
/// then rely on it. Throws std::invalid_argument.
Study checked_study(const Json& json);

}  // namespace feedrate
