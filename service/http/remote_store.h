#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace feedrate {

/// A `feedrate serve`, with any token in $FEEDRATE_TOKEN. It connects for each call, and checks
/// every study that it is given. Throws std::invalid_argument for a URL that names no server.
std::unique_ptr<Store> connect_store(const std::string& url);

}  // namespace feedrate
