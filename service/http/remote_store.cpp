#include "service/http/remote_store.h"

#include <fmt/format.h>
#include <httplib.h>

#include <regex>

#include "loader/json_text.h"
#include "loader/system/environment.h"
#include "loader/system/quiet_pipes.h"
#include "loader/text.h"
#include "service/http/protocol.h"
#include "tuner/study_check.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr time_t kConnectSeconds = 3;
constexpr time_t kAnswerSeconds = 15;
constexpr std::size_t kMaxAnswerBytes = 256 << 20;

class RemoteStore final : public Store {
 public:
  explicit RemoteStore(std::string url) : url_(std::move(url)), client_(url_) {
    client_.set_connection_timeout(kConnectSeconds);
    client_.set_read_timeout(kAnswerSeconds);
    client_.set_write_timeout(kAnswerSeconds);
    client_.set_tcp_nodelay(true);
    if (const auto token = from_environment("FEEDRATE_TOKEN")) {
      client_.set_basic_auth(kUser, std::string(trimmed(token->string())));
    }
  }

  Saved save(const Study& study) override {
    httplib::Request request;
    request.method = "POST";
    request.path = "/api/studies";
    request.body = to_line(whole_json(study));
    request.set_header("Content-Type", kJsonType);
    if (request.body.size() > kMaxBodyBytes) {
      throw Refused(
          fmt::format("the study is over the {} MiB that a server takes", kMaxBodyBytes >> 20));
    }
    return ask(request, [](const Json& answer) {
      return Saved{.id = answer.at("study"), .changed = answer.at("changed")};
    });
  }

  // Most callers want the first few, so pages start small.
  void each_study(const StudyFilter& filter,
                  const std::function<bool(Study)>& visit) const override {
    StudyFilter rest = filter;
    for (std::int64_t limit = 1;; limit = std::min(8 * limit, kMaxListed)) {
      Query query = query_of(rest);
      query.emplace("limit", std::to_string(limit));
      auto page = ask(get("/api/studies", query), [](const Json& answer) {
        std::vector<Study> studies;
        for (const Json& each : answer.get_ref<const Json::array_t&>()) {
          studies.push_back(checked_study(each));
          studies.back().id = each.at("study").get<std::int64_t>();
        }
        return studies;
      });
      for (Study& study : page) {
        rest.before = study.id;
        if ((filter.finished_only && !study.result) || !visit(std::move(study))) {
          return;
        }
      }
      if (std::ssize(page) < limit || filter.id) {
        return;
      }
    }
  }

  std::vector<Trial> trials(std::int64_t study) const override {
    return ask(get(fmt::format("/api/studies/{}", study)),
               [](const Json& answer) { return checked_study(answer).trials; });
  }

  std::vector<MachineSummary> machines() const override {
    return ask(get("/api/machines"),
               [](const Json& answer) { return answer.get<std::vector<MachineSummary>>(); });
  }

 private:
  static httplib::Request get(const std::string& path, const Query& query = {}) {
    httplib::Request request;
    request.method = "GET";
    request.path = query.empty() ? path : httplib::append_query_params(path, query);
    return request;
  }

  template <class Read>
  std::invoke_result_t<Read, Json> ask(httplib::Request request, const Read& read) const {
    const auto trouble = [&](const std::string& why) {
      return fmt::format("cannot use the server {}: {}", url_, why);
    };
    std::string body;
    request.content_receiver = [&](const char* data, std::size_t bytes, auto /*at*/, auto /*of*/) {
      return body.append(data, bytes).size() <= kMaxAnswerBytes;
    };
    const QuietPipes quiet;
    const auto answer = client_.send(request);
    if (!answer) {
      throw std::runtime_error(
          trouble(fmt::format("it gave no answer ({})", httplib::to_string(answer.error()))));
    }
    try {
      const Json json = parse_shallow(body);
      if (answer->status == 200) {
        return read(json);
      }
      body = json.at("error").get<std::string>().substr(0, 500);
    } catch (const std::exception& error) {
      throw std::runtime_error(
          trouble(fmt::format("its answer, with status {}, is not a feedrate server's ({:.200})",
                              answer->status, error.what())));
    }
    if (answer->status == 400 && request.method == "POST") {
      throw Refused(trouble(body));
    }
    throw std::runtime_error(trouble(body));
  }

  std::string url_;
  mutable httplib::Client client_;
};

}  // namespace

std::unique_ptr<Store> connect_store(const std::string& url) {
  constexpr std::size_t kLongestUrl = 300;
  if (url.find_first_of("@?") != std::string::npos) {
    throw std::invalid_argument(
        "a server's URL holds no password or query; give its token in FEEDRATE_TOKEN");
  }
  const std::string lower = lower_case(url.substr(0, kLongestUrl));
  std::smatch parts;
  const bool fits = std::regex_match(
      lower, parts,
      std::regex(R"((https?://(?:[\w.-]{1,253}|\[[\da-f:]{2,45}\])(?::(\d{1,5}))?)/?)"));
  if (const int port = fits && parts[2].matched ? std::stoi(parts[2]) : 1;
      !fits || port < 1 || port > 65535) {
    throw std::invalid_argument(fmt::format(
        "a server is named as http://HOST:PORT, with a port up to 65535 and no path, not as '{}'",
        url));
  }
  return std::make_unique<RemoteStore>(parts[1]);
}

}  // namespace feedrate
