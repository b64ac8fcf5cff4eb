#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/run_study.h"
#include "store/store.h"

// A store's location is a file, or the URL of a `feedrate serve`.
namespace feedrate {

bool is_server(const std::string& location);

/// Makes a file and its folder if need be.
std::unique_ptr<Store> open_store(const std::string& location);
/// Null if nothing was ever stored in the file. Makes none.
std::unique_ptr<Store> open_existing_store(const std::string& location);

struct Merged {
  std::int64_t changed = 0;
  std::int64_t unchanged = 0;
  std::int64_t refused = 0;
};

/// Copies the studies of `sources` into `into`, oldest first. Throws std::invalid_argument, before
/// it writes, for a source that is missing.
Merged merge_stores(const std::vector<std::string>& sources, const std::string& into,
                    const Listener& listener);

}  // namespace feedrate
