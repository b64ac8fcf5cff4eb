#include "service/http/server.h"

#include <fmt/format.h>
#include <httplib.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "loader/system/threads.h"
#include "probes/records/json.h"
#include "probes/targets/interrupt.h"
#include "reports/html/overview.h"
#include "service/http/guard.h"
#include "service/http/site.h"

namespace feedrate {
namespace {

constexpr std::size_t kThreads = 32;
constexpr std::size_t kShortestToken = 16;

bool is_api(const httplib::Request& request) { return request.path.starts_with("/api/"); }

void answer(const httplib::Request& request, httplib::Response& response, const std::string& body) {
  response.set_content(body, is_api(request) ? kJsonType : "text/html; charset=utf-8");
}

void refuse(const httplib::Request& request, httplib::Response& response, const Refusal& refusal) {
  response.status = refusal.status;
  if (refusal.status == 401) {
    response.set_header("WWW-Authenticate", R"(Basic realm="feedrate")");
  }
  answer(request, response,
         is_api(request) ? to_line({{"error", refusal.why}}) : error_page(refusal.why));
}

httplib::Server::Handler handler(std::function<std::string(const httplib::Request&)> body_for) {
  return [body_for = std::move(body_for)](const auto& request, auto& response) {
    try {
      answer(request, response, body_for(request));
    } catch (const Site::NotFound& error) {
      refuse(request, response, {404, error.what()});
    } catch (const std::invalid_argument& error) {
      refuse(request, response, {400, error.what()});
    } catch (const std::exception& error) {
      refuse(request, response, {500, error.what()});
    }
  };
}

void check(const ServerOptions& options) {
  const std::string& token = options.token;
  if (token.empty() && !is_loopback(options.host)) {
    throw std::invalid_argument(fmt::format(
        "anyone who can reach {} could read and write the store; set FEEDRATE_TOKEN or give "
        "--token-file, with a secret such as `openssl rand -hex 16` prints",
        options.host));
  }
  if (!token.empty() && (token.size() < kShortestToken ||
                         !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }))) {
    throw std::invalid_argument(fmt::format(
        "a token is {} or more ASCII characters without spaces, as `openssl rand -hex 16` prints",
        kShortestToken));
  }
}

void add_routes(httplib::Server& server, Site& site, const std::string& token) {
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  server.set_pre_routing_handler([&token](const auto& request, auto& response) {
    const auto refusal = refusal_of(request, token);
    if (refusal) {
      refuse(request, response, *refusal);
    }
    return refusal ? httplib::Server::HandlerResponse::Handled
                   : httplib::Server::HandlerResponse::Unhandled;
  });
  server.Get(".{1,200}", handler([&site](const auto& request) {
               return site.get(request.path, request.params);
             }));
  server.Post("/api/studies",
              handler([&site](const auto& request) { return site.post_study(request.body); }));
}

}  // namespace

void serve(const ServerOptions& options, const std::function<void(const std::string&)>& ready) {
  check(options);
  Site site(options.store);
  std::signal(SIGPIPE, SIG_IGN);
  httplib::Server server;
  add_routes(server, site, options.token);
  // One request a connection: a refused request's unread body can never pass for the next.
  server.set_keep_alive_max_count(1);
  server.set_tcp_nodelay(true);
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library's own options would let a second server share the port.
  int listener = -1;
  server.set_socket_options([&](int socket) {
    const int yes = 1;
    setsockopt(listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  errno = 0;
  const int port = options.port == 0 ? server.bind_to_any_port(options.host)
                   : server.bind_to_port(options.host, options.port) ? options.port
                                                                     : -1;
  // Its backlog of five would drop a cluster's connections.
  if (port < 0 || listen(listener, SOMAXCONN) != 0) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}, port {}: {}; give another --host or --port", options.host,
                    options.port, errno != 0 ? strerror(errno) : "no such address"));
  }
  defer_interrupts();
  const bool bracket = options.host.find(':') != std::string::npos;
  ready(fmt::format("http://{}:{}", bracket ? '[' + options.host + ']' : options.host, port));
  run_watched(
      [&] {
        const std::stop_callback stop(thread_stop(), [&] { shutdown(listener, SHUT_RDWR); });
        server.listen_after_bind();
      },
      check_interrupt);
  throw std::runtime_error("the server's socket failed");
}

}  // namespace feedrate
