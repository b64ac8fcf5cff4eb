#pragma once

#include <stdexcept>
#include <string>

namespace feedrate::testing {

/// The message of the `Error` that `call` throws.
template <class Error = std::invalid_argument>
std::string error_of(auto call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace feedrate::testing
