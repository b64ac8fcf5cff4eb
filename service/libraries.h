#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "probes/targets/conversation.h"

namespace feedrate {

constexpr const char* kLibraryHost = "feedrate._libraries.serve";

/// One of python/feedrate/_libraries.
struct Library {
  std::string name;
  std::string title;
  /// The first Python that has it; if none has, what the closest lacks.
  std::string python;
  std::vector<std::string> lacks;
};

/// The libraries that are `named`, or all. They are looked for in this feedrate's Python, then in
/// `pythons`. `modules` is made a folder from which any Python can import this feedrate alone.
/// Throws std::invalid_argument.
std::vector<Library> find_libraries(const std::vector<std::string>& named,
                                    const std::vector<std::string>& pythons,
                                    const std::filesystem::path& modules, const Log& log);

}  // namespace feedrate
