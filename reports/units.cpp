#include "reports/units.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>

namespace feedrate {

std::string amount_text(double value) {
  if (value < 99.95 || value > 1e15) {
    return fmt::format("{:.3g}", value);
  }
  return fmt::format("{}", fmt::group_digits(std::llround(value)));
}

std::string percent_text(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0995 ? 1 : 0);
}

std::string bytes_text(double bytes) {
  if (bytes < 0x1p20) {
    return bytes < 0x1p10 ? fmt::format("{:.0f} B", bytes)
                          : fmt::format("{:.0f} KiB", bytes * 0x1p-10);
  }
  return bytes < 0x1p30 ? fmt::format("{:.0f} MiB", bytes * 0x1p-20)
                        : fmt::format("{:.1f} GiB", bytes * 0x1p-30);
}

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 1e-4) {
    return fmt::format("{:.2g} µs", std::min(seconds * 1e6, 99.0));
  }
  const auto in = [](double amount, const char* unit) {
    return fmt::format("{:.{}f} {}", amount, amount < 1 ? 2 : amount < 10 ? 1 : 0, unit);
  };
  if (seconds < 1) {
    return in(seconds * 1000, "ms");
  }
  if (seconds < 120) {
    return in(seconds, "s");
  }
  return seconds < 3600 ? in(seconds / 60, "min") : in(seconds / 3600, "h");
}

std::string date_text(std::int64_t seconds_since_1970) {
  const std::time_t time = seconds_since_1970;
  std::tm local{};
  localtime_r(&time, &local);
  return fmt::format("{:%Y-%m-%d %H:%M}", local);
}

std::string count_text(double count, const std::string& noun) {
  return fmt::format("{} {}{}", amount_text(count), noun, count == 1 ? "" : "s");
}

std::string shell_word(const std::string& text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) {
    return text;
  }
  std::string quoted = "'";
  for (const char c : text) {
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return quoted + "'";
}

}  // namespace feedrate
