#include "service/doctor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "loader/storage/location.h"
#include "probes/machine/checkup.h"
#include "service/stores.h"

namespace feedrate {
namespace {

namespace fs = std::filesystem;

// SQLite writes a journal beside the file, so the folder must be writable too.
void check_writable(const fs::path& file) {
  fs::path folder = fs::absolute(file).parent_path();
  while (!fs::exists(folder)) {
    folder = folder.parent_path();
  }
  for (const fs::path& path : {folder / ".", file}) {
    if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
      throw std::runtime_error(
          fmt::format("cannot write to {}: {}", file.string(), strerror(errno)));
    }
  }
}

}  // namespace

Checkup check_up(const fs::path& store) {
  Checkup checkup = check_machine();
  checkup.store.path = without_secrets(store.string());
  try {
    if (const auto opened = open_existing_store(store)) {
      for (const MachineSummary& machine : opened->machines()) {
        checkup.store.studies += machine.studies;
      }
    }
    if (!is_server(store)) {
      check_writable(store);
    }
  } catch (const std::exception& error) {
    checkup.store.trouble = error.what();
  }
  return checkup;
}

}  // namespace feedrate
