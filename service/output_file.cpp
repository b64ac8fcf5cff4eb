#include "service/output_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <set>
#include <stdexcept>

#include "loader/system/descriptor.h"

namespace feedrate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDatabaseHead = "SQLite format 3";

fs::path resolved(const fs::path& path) {
  std::error_code unreachable;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), unreachable);
  return unreachable ? path : real;
}

bool is_inside(const fs::path& path, const fs::path& data) {
  return !data.empty() && *resolved(path).lexically_relative(resolved(data)).begin() != "..";
}

// Devices, pipes and /dev/stdout cannot be replaced, only written to.
bool is_stream(const fs::path& file) {
  std::error_code missing;
  return fs::is_other(file, missing) || file.parent_path() == "/dev" ||
         file.parent_path() == "/dev/fd";
}

}  // namespace

void check_outputs(const std::vector<std::optional<std::string>>& files, const fs::path& store,
                   const fs::path& data) {
  std::set<fs::path> taken{resolved(store)};
  for (const auto& given : files) {
    const fs::path file = given.value_or("");
    const auto refuse = [&](const std::string& why) {
      throw std::invalid_argument(
          fmt::format("cannot write '{}': {}; name another file", file.string(), why));
    };
    if (!given || is_stream(file)) {
      continue;
    }
    if (std::error_code missing; !file.has_filename() || fs::is_directory(file, missing)) {
      refuse("it is a folder");
    }
    const fs::path real = resolved(file);
    if (access((real.parent_path() / "").c_str(), W_OK) != 0) {
      refuse(fmt::format("its folder {} cannot be written to ({})", real.parent_path().string(),
                         strerror(errno)));
    }
    if (access(real.c_str(), W_OK) != 0 && errno != ENOENT) {
      refuse(strerror(errno));
    }
    if (!taken.insert(real).second) {
      refuse("it is also the store or another output");
    }
    if (std::string head(kDatabaseHead.size(), ' ');
        std::ifstream(real).read(head.data(), std::ssize(head)) && head == kDatabaseHead) {
      refuse("it is a database, which may be a store");
    }
    if (is_inside(real, data)) {
      refuse("it is inside the data set, which feedrate never writes to");
    }
  }
}

void check_scratch(const fs::path& folder, const fs::path& data) {
  const bool inside = is_inside(folder, data);
  if (inside || access((folder / "").c_str(), W_OK) != 0) {
    throw std::invalid_argument(
        fmt::format("the scratch folder {} {}; name another with --scratch", folder.string(),
                    inside ? "is inside the data set"
                           : fmt::format("cannot be written to ({})", strerror(errno))));
  }
}

void write_output(const fs::path& file, std::string_view text) {
  if (is_stream(file)) {
    if (!(std::ofstream(file, std::ios::app) << text << std::flush)) {
      throw_errno("write " + file.string());
    }
    return;
  }
  const fs::path real = resolved(file);
  // Ranks in different containers may have one process number, and write the same file.
  const fs::path partial =
      real.parent_path() / fmt::format(".feedrate-{:x}", std::random_device()());
  std::ofstream stream(partial);
  std::error_code absent;
  if (const auto old = fs::status(real, absent); !absent) {
    fs::permissions(partial, old.permissions(), absent);
  }
  stream << text;
  stream.close();
  if (!stream || rename(partial.c_str(), real.c_str()) != 0) {
    const int cause = errno;
    unlink(partial.c_str());
    errno = cause;
    throw_errno("write " + file.string());
  }
}

}  // namespace feedrate
