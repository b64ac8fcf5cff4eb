#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace feedrate {

constexpr int kMaxJsonDepth = 32;

/// A callback for nlohmann::json::parse. Copying or printing a deeper value could overflow the
/// stack.
inline bool shallow(int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
  if (depth > kMaxJsonDepth) {
    throw std::invalid_argument("it nests more than " + std::to_string(kMaxJsonDepth) +
                                " levels deep");
  }
  return true;
}

/// Throws std::invalid_argument.
inline nlohmann::json parse_shallow(const std::string& text) try {
  return nlohmann::json::parse(text, shallow);
} catch (const nlohmann::json::exception& error) {
  throw std::invalid_argument(std::string("it is not JSON: ") + error.what());
}

}  // namespace feedrate
