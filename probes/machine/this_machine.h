#pragma once

#include <filesystem>

#include "probes/records/machine.h"

namespace feedrate {

/// `root` holds proc/ and sys/.
Machine this_machine(const std::filesystem::path& root = "/");

}  // namespace feedrate
