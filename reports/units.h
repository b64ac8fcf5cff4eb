#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Numbers as people read them.
namespace feedrate {

/// "5,210", "48.2" or "0.315".
std::string amount_text(double value);
/// "0.4%" or "12%".
std::string percent_text(double fraction);
/// "312 MiB" or "1.4 GiB".
std::string bytes_text(double bytes);
/// "0.82 ms", "14 s", "3.5 min" or "2.1 h".
std::string duration_text(double seconds);
/// In the local time zone.
std::string date_text(std::int64_t seconds_since_1970);
/// "1 trial" or "2 trials".
std::string count_text(double count, const std::string& noun);

inline std::string or_dash(std::optional<double> value, std::string (*text)(double)) {
  return value ? text(*value) : "-";
}

/// One word of a shell command, quoted if need be.
std::string shell_word(const std::string& text);

}  // namespace feedrate
