#pragma once

#include <httplib.h>

#include <optional>
#include <string>

namespace feedrate {

struct Refusal {
  int status;
  std::string why;
};

/// Whether `host`, without a port, can only mean this machine.
bool is_loopback(const std::string& host);

/// Why a request must not be served, judged from its head. `token` is empty if none is needed.
std::optional<Refusal> refusal_of(const httplib::Request& request, const std::string& token);

}  // namespace feedrate
