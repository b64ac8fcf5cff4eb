#include "loader/storage/location.h"

#include <fmt/format.h>

#include <filesystem>
#include <ranges>
#include <stdexcept>

#include "loader/text.h"

namespace feedrate {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::size_t kMaxExpansions = 1'000'000;
constexpr std::size_t kMaxExpandedBytes = 512 << 20;

bool is_http(std::string_view url) {
  return url.starts_with("http://") || url.starts_with("https://");
}

/// The parts keep their punctuation, so that they add up to the URL.
struct Url {
  explicit Url(std::string_view text) {
    const auto take = [&](std::size_t count) {
      const std::string_view part = text.substr(0, count);
      text.remove_prefix(part.size());
      return part;
    };
    // In an S3 key, ? and # are letters like any other.
    const bool http = !text.starts_with("s3://");
    scheme = take(text.find("://") + 3);
    user = take(text.substr(0, text.find_first_of("/?#")).rfind('@') + 1);
    host = take(text.find_first_of(http ? "/?#" : "/"));
    path = take(http ? text.find_first_of("?#") : kNone);
    query = text;
  }

  std::string_view scheme;
  std::string_view user;
  std::string_view host;
  std::string_view path;
  std::string_view query;
};

bool has_scheme(std::string_view text) {
  const std::size_t end = text.find("://");
  return end != kNone && text.substr(0, end).find('/') == kNone;
}

std::string percent_encoded(std::string_view name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool plain =
        std::isalnum(c) != 0 || std::string_view("/-._~").find(static_cast<char>(c)) != kNone;
    encoded += plain && c < 128 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// The choices of the text between a pair of braces. None if it is only text.
std::vector<std::string> choices_of(std::string_view inner) {
  std::vector<std::string> choices;
  const std::size_t dots = inner.find("..");
  const auto first = number_of<std::int64_t>(inner.substr(0, dots));
  const auto last = dots == kNone ? std::nullopt : number_of<std::int64_t>(inner.substr(dots + 2));
  if (first >= 0 && last >= 0) {
    const bool padded =
        (inner.starts_with('0') && dots > 1) || (inner[dots + 2] == '0' && inner.size() > dots + 3);
    const std::size_t width = padded ? std::max(dots, inner.size() - dots - 2) : 1;
    const auto steps = std::min<std::int64_t>(std::abs(*last - *first), kMaxExpansions);
    for (std::int64_t step = 0; step <= steps; ++step) {
      choices.push_back(fmt::format("{:0{}}", *first + (first < last ? step : -step), width));
    }
  } else if (inner.find(',') != kNone) {
    for (std::size_t begin = 0; begin <= inner.size(); begin += choices.back().size() + 1) {
      choices.emplace_back(inner.substr(begin, inner.find(',', begin) - begin));
    }
  }
  return choices;
}

}  // namespace

bool is_url(std::string_view location) {
  return is_http(location) || location.starts_with("s3://");
}

std::string without_secrets(std::string_view location) {
  if (!has_scheme(location)) {
    return std::string(location);
  }
  const Url url(location);
  return fmt::format("{}{}{}", url.scheme, url.host, url.path);
}

std::string signed_like(const std::string& url, const std::vector<std::string>& examples) {
  if (is_http(url)) {
    const Url plain(url);
    for (const std::string& example : examples) {
      if (!is_http(example) || !plain.user.empty() || !plain.query.empty()) {
        continue;
      }
      if (const Url known(example); known.scheme == plain.scheme && known.host == plain.host &&
                                    !(known.user.empty() && known.query.empty())) {
        return fmt::format("{}{}{}{}{}", plain.scheme, known.user, plain.host, plain.path,
                           known.query);
      }
    }
  }
  return url;
}

std::string resolve(std::string_view root, std::string_view name) {
  if (name.starts_with('/') || is_url(name)) {
    return std::string(name);
  }
  if (!is_url(root)) {
    return fmt::format("{}/{}", root, name);
  }
  // A server does not know "..", and S3 not "." either.
  const Url url(root);
  const std::string path =
      fmt::format("{}/{}", url.path, is_http(root) ? percent_encoded(name) : std::string(name));
  const bool dotted = name.starts_with('.') || name.find("/.") != kNone;
  return fmt::format("{}{}{}", url.scheme, url.host,
                     dotted ? std::filesystem::path(path).lexically_normal().string() : path);
}

std::string folder_of(std::string_view location) {
  const std::string plain = without_secrets(location);
  return plain.substr(0, plain.rfind('/'));
}

std::string file_name_of(std::string_view location) {
  const std::string plain = without_secrets(location);
  return plain.substr(plain.rfind('/') + 1);
}

std::string canonical_location(const std::string& location) {
  namespace fs = std::filesystem;
  if (is_url(location)) {
    const Url url(location);
    if (!is_http(location) && (!url.user.empty() || url.host.find(':') != kNone)) {
      throw std::invalid_argument(
          "an s3:// URL holds only a bucket and a key; give credentials in AWS_ACCESS_KEY_ID and "
          "AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL");
    }
    if (const auto colon = url.host.rfind(':');
        colon != kNone && !url.host.ends_with(']') && !number_of<int>(url.host.substr(colon + 1))) {
      throw std::invalid_argument(
          "the URL's port is not a number; in a password, write / as %2F, ? as %3F and # as %23");
    }
    return fmt::format("{}{}{}{}{}", url.scheme, url.user, url.host,
                       url.path.substr(0, url.path.find_last_not_of('/') + 1), url.query);
  }
  if (has_scheme(location)) {
    throw std::invalid_argument(
        fmt::format("cannot read {} URLs; give a path, or a URL of s3://, http:// or https://",
                    Url(location).scheme));
  }
  const fs::path path = fs::absolute(location);
  std::error_code unreachable;
  const bool folder = fs::is_directory(path, unreachable);
  const fs::path real = fs::weakly_canonical(folder ? path : path.parent_path(), unreachable);
  return unreachable ? path : folder || !path.has_filename() ? real : real / path.filename();
}

// The first pair to close is an innermost one. Names that nesting gives twice are dropped later.
std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> done;
  std::vector<std::string> left{pattern};
  for (std::size_t bytes = 0; !left.empty();) {
    const std::string text = std::move(left.back());
    left.pop_back();
    const std::size_t close = text.find('}');
    const std::size_t open = close == kNone ? kNone : text.rfind('{', close);
    const auto choices = open == kNone ? std::vector<std::string>()
                                       : choices_of(text.substr(open + 1, close - open - 1));
    if (choices.empty()) {
      done.push_back(text);
    }
    if (bytes += choices.size() * text.size(); bytes > kMaxExpandedBytes) {
      throw std::invalid_argument(
          fmt::format("the names in {:.200} would take over {} MiB, the limit", pattern,
                      kMaxExpandedBytes >> 20));
    }
    for (const std::string& choice : std::views::reverse(choices)) {
      left.push_back(text.substr(0, open) + choice + text.substr(close + 1));
    }
    if (done.size() + left.size() > kMaxExpansions) {
      throw std::invalid_argument(
          fmt::format("{} names over {} files, the limit", pattern, kMaxExpansions));
    }
  }
  return done;
}

}  // namespace feedrate
