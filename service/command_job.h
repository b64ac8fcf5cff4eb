#pragma once

#include <optional>
#include <string>

#include "service/run_study.h"

namespace feedrate {

/// Tunes a shell command that answers probes. The study ends finished or failed.
Study tune_command(const std::string& command, std::optional<std::uint64_t> epoch_samples,
                   const TuneOptions& options, const Listener& listener);

}  // namespace feedrate
