#include "service/paths.h"

#include <fmt/format.h>
#include <unistd.h>

#include "loader/source/generated_photos.h"
#include "loader/system/environment.h"

namespace feedrate {

namespace fs = std::filesystem;

fs::path own_store_path() { return own_folder("XDG_DATA_HOME", ".local/share") / "store.db"; }

std::string default_store() { return from_environment("FEEDRATE_DB").value_or(own_store_path()); }

fs::path log_folder() { return own_folder("XDG_STATE_HOME", ".local/state"); }

// The folder gets its name only when it is whole.
fs::path demo_data() {
  fs::path folder = own_folder("XDG_CACHE_HOME", ".cache") / "demo";
  if (!fs::exists(folder)) {
    const fs::path partial = fmt::format("{}.{}", folder.string(), getpid());
    write_generated_photos(partial, 512, 8, {.width = 500, .height = 375});
    std::error_code another_was_first;
    fs::rename(partial, folder, another_was_first);
    fs::remove_all(partial);
  }
  return folder;
}

}  // namespace feedrate
