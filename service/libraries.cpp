#include "service/libraries.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "probes/targets/python_target.h"

namespace feedrate {

FEEDRATE_DEFINE_JSON(Library, name, title, lacks)

namespace {

Json listing_in(const Python& python, const Log& log) {
  Json reply =
      python_call(python, kLibraryHost, {}, {.log = log, .patience = {60, 0}})({{"list", true}}, 0);
  if (reply.contains("error")) {
    throw std::invalid_argument(
        fmt::format("cannot use the Python {}: {}. --python takes the interpreter of an "
                    "environment, such as ENV/bin/python, of version 3.10 or later",
                    python.program, reply.value("message", "")));
  }
  return reply;
}

}  // namespace

std::vector<Library> find_libraries(const std::vector<std::string>& named,
                                    const std::vector<std::string>& pythons,
                                    const std::filesystem::path& modules, const Log& log) {
  const Json own = listing_in(own_python(), log);
  std::filesystem::create_directory(modules);
  std::filesystem::create_directory_symlink(own.at("package").get<std::string>(),
                                            modules / "feedrate");
  std::vector<Library> libraries = own.at("libraries");
  std::vector<std::string> names;
  for (Library& library : libraries) {
    library.python = own_python().program;
    names.push_back(library.name);
  }
  for (const std::string& python : pythons) {
    const std::vector<Library> there =
        listing_in({.program = python, .modules = modules}, log).at("libraries");
    for (std::size_t i = 0; i < libraries.size(); ++i) {
      if (there.at(i).lacks.size() < libraries[i].lacks.size()) {
        libraries[i] = there[i];
        libraries[i].python = python;
      }
    }
  }
  for (const std::string& name : named) {
    if (std::ranges::count(names, name) == 0) {
      throw std::invalid_argument(
          fmt::format("there is no library '{}'; they are {}", name, fmt::join(names, ", ")));
    }
  }
  std::erase_if(libraries, [&](const Library& library) {
    return !named.empty() && std::ranges::count(named, library.name) == 0;
  });
  return libraries;
}

}  // namespace feedrate
