#include "reports/html/markup.h"

namespace feedrate {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return safe;
}

Html figure(const std::string& title, const Html& chart, const std::string& how_to_read,
            bool wide) {
  if (chart.text.empty()) {
    return {};
  }
  return html(R"(<figure class="{}"><h3>{}</h3>{}<figcaption>{}</figcaption></figure>)",
              wide ? "wide" : "", title, chart, how_to_read);
}

}  // namespace feedrate
