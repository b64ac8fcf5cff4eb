#include "service/paths.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "loader/source/generated_photos.h"

namespace feedrate {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<fs::path>(value) : std::nullopt;
}

fs::path own_folder(const char* variable, const char* in_home) {
  return from_environment(variable).value_or(from_environment("HOME").value_or(".") / in_home) /
         "feedrate";
}

}  // namespace

fs::path default_store_path() {
  return from_environment("FEEDRATE_DB")
      .value_or(own_folder("XDG_DATA_HOME", ".local/share") / "store.db");
}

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
