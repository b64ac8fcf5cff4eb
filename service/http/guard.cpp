#include "service/http/guard.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "loader/text.h"
#include "service/http/protocol.h"

namespace feedrate {
namespace {

// The time that it takes does not say how much of a guess was right.
bool same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() != secret.size() ? 1 : 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

bool has_token(const httplib::Request& request, const std::string& token) {
  const std::string given = request.get_header_value("Authorization");
  return same_secret(given, "Bearer " + token) ||
         same_secret(given, httplib::make_basic_authentication_header(kUser, token).second);
}

std::string without_port(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find(':'));
}

// A link from another page may open ours, which that page cannot read. Nothing else of its may.
bool is_from_another_page(const httplib::Request& request) {
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  const bool link =
      request.method == "GET" && request.get_header_value("Sec-Fetch-Dest") == "document";
  return request.has_header("Origin") ||
         (!site.empty() && site != "same-origin" && site != "none" && !link);
}

}  // namespace

bool is_loopback(const std::string& host) {
  in_addr address{};
  return lower_case(host) == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

std::optional<Refusal> refusal_of(const httplib::Request& request, const std::string& token) {
  if (is_from_another_page(request)) {
    return Refusal{403, "other web pages may not use this server"};
  }
  // A page's own name can be made to point here, and the browser then takes it for the same site.
  if (token.empty() && !is_loopback(without_port(request.get_header_value("Host")))) {
    return Refusal{403, "without a token, this server answers only as localhost or 127.0.0.1"};
  }
  if (!token.empty() && !has_token(request, token)) {
    return Refusal{401, fmt::format("{}: set FEEDRATE_TOKEN to the server's, or in a browser give "
                                    "that as the password of the user {}",
                                    request.has_header("Authorization") ? "the token is wrong"
                                                                        : "it needs a token",
                                    kUser)};
  }
  // With either, a body's length is not known until it has been read.
  if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
      (request.method == "POST" && !request.has_header("Content-Length"))) {
    return Refusal{411, "a body must be sent plain, with a Content-Length"};
  }
  if (request.has_header("Content-Length") &&
      number_of<std::uint64_t>(request.get_header_value("Content-Length")).value_or(-1) >
          kMaxBodyBytes) {
    return Refusal{413, fmt::format("a body may have at most {} MiB", kMaxBodyBytes >> 20)};
  }
  if (request.method != "GET" && request.method != "HEAD" && request.method != "POST") {
    return Refusal{405, "only GET and POST are served"};
  }
  if (request.method == "POST" &&
      !request.get_header_value("Content-Type").starts_with(kJsonType)) {
    return Refusal{415, fmt::format("a body must be {}", kJsonType)};
  }
  return std::nullopt;
}

}  // namespace feedrate
