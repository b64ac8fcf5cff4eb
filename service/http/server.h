#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace feedrate {

struct ServerOptions {
  std::filesystem::path store;
  std::string host;
  /// Zero takes any that is free.
  int port = 0;
  /// Empty for none, which only a loopback address may have.
  std::string token;
};

/// Calls `ready` with its URL, then serves until it throws Interrupted. Wrong options throw
/// std::invalid_argument.
void serve(const ServerOptions& options, const std::function<void(const std::string&)>& ready);

}  // namespace feedrate
