#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace feedrate {

/// Markup that is safe to write into a page.
struct Html {
  std::string text;

  Html& operator+=(const Html& more) {
    text += more.text;
    return *this;
  }
};

std::string escaped(std::string_view text);

template <class T>
auto as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return value.text;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// Formats as fmt does. Every argument that is not Html is escaped, so text stays text.
template <class... Arguments>
Html html(fmt::format_string<decltype(as_markup(std::declval<Arguments>()))...> pattern,
          const Arguments&... arguments) {
  return {fmt::format(pattern, as_markup(arguments)...)};
}

/// A titled chart with a sentence on how to read it. Nothing if `chart` is empty.
Html figure(const std::string& title, const Html& chart, const std::string& how_to_read,
            bool wide = false);

}  // namespace feedrate
