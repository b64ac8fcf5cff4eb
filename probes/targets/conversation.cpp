#include "probes/targets/conversation.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <fstream>
#include <tuple>

#include "loader/system/clock.h"
#include "loader/system/quiet_pipes.h"
#include "probes/machine/system_files.h"
#include "probes/records/json.h"
#include "probes/targets/interrupt.h"
#include "probes/targets/openmp_mark.h"

namespace feedrate {
namespace {

constexpr std::size_t kMaxLineBytes = 1 << 20;
constexpr std::size_t kMaxMessageBytes = 500;
constexpr double kPollSeconds = 0.1;
constexpr double kGraceSeconds = 2;

std::optional<Outcome> answer_in(const Json& json) {
  const auto error = json.find("error");
  if (error != json.end() && error->is_object()) {
    return Failure{.message = to_line(*error).substr(0, kMaxMessageBytes)};
  }
  const bool failed = error != json.end() && error->is_string();
  if (!failed && !(json.contains("samples") && json.contains("seconds"))) {
    return std::nullopt;
  }
  try {
    if (failed) {
      auto failure = std::get<Failure>(json.get<Outcome>());
      failure.message.resize(std::min(failure.message.size(), kMaxMessageBytes));
      return failure;
    }
    if (Measurement measured = json;
        measured.samples > 0 && measured.seconds > 0 && std::isnormal(measured.rate())) {
      return measured;
    }
  } catch (const Json::exception& wrong) {
    return Failure{.message =
                       fmt::format("its answer has a field of the wrong type: {}", wrong.what())};
  }
  return Failure{.message = R"(its answer needs "samples" and "seconds" above zero)"};
}

// Other output, JSON or not, is no answer. A progress bar may leave its text in front of one, but
// what follows other text must be beyond doubt, as a log line may quote an error.
std::optional<Outcome> parse_answer(std::string_view line) {
  constexpr int kMostStarts = 8;
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  line.remove_prefix(line.rfind('\r') + 1);
  std::size_t start = line.find('{');
  for (int tries = 0; start != std::string_view::npos && tries < kMostStarts;
       ++tries, start = line.find('{', start + 1)) {
    if (const Json json = Json::parse(line.substr(start), nullptr, false); json.is_object()) {
      auto answer = answer_in(json);
      const auto* failure = answer ? std::get_if<Failure>(&*answer) : nullptr;
      const bool alone = start == line.find_first_not_of(" \t");
      return alone || failure == nullptr || failure->out_of_memory() ? answer : std::nullopt;
    }
  }
  return std::nullopt;
}

// SIGKILL from elsewhere is nearly always the kernel's out-of-memory killer, but one that is not
// must not rule out every larger setting.
Failure death(const Exit& exit, std::optional<double> kills_before,
              std::optional<double> kills_after) {
  constexpr int kShellKilled = 128 + SIGKILL;
  if ((exit.signal == SIGKILL || exit.code == kShellKilled) && kills_after > kills_before) {
    return {.kind = Failure::Kind::kOutOfMemory,
            .message = "the kernel killed it for lack of memory"};
  }
  return {.kind = Failure::Kind::kCrash, .message = "it " + exit.describe() + " without an answer"};
}

std::optional<double> out_of_memory_kills() { return number_after("/proc/vmstat", "oom_kill"); }

}  // namespace

Conversation::~Conversation() { stop(kGraceSeconds); }

void Conversation::start() {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  auto descriptors = options_.descriptors;
  descriptors.insert({{0, input.read.get()}, {1, output.write.get()}, {2, errors.write.get()}});
  process_ = std::make_unique<Process>(options_.arguments, descriptors);
  input_ = std::move(input.write);
  output_ = std::move(output.read);
  errors_ = std::move(errors.read);
  // If a probe exhausts the memory, the kernel should kill it and not someone's job.
  std::ofstream(fmt::format("/proc/{}/oom_score_adj", process_->pid())) << 1000;
}

// The end of its input asks the program to finish. SIGTERM then lets a launcher end what it has
// started. It has ended when nothing holds its output open.
void Conversation::stop(double grace_seconds) {
  const auto wait_for_end = [&](double seconds) {
    for (const double deadline = now_seconds() + seconds;
         (output_ || errors_) && now_seconds() < deadline;) {
      skip_output(kPollSeconds);
    }
  };
  if (process_) {
    input_ = {};
    wait_for_end(grace_seconds);
    process_->send(SIGTERM);
    process_->send(SIGCONT);
    wait_for_end(kGraceSeconds);
    const pid_t pid = process_->pid();
    process_.reset();
    remove_openmp_mark(pid);
  }
}

bool Conversation::listen(double seconds) {
  std::array<pollfd, 2> streams{
      {{.fd = output_.get(), .events = POLLIN}, {.fd = errors_.get(), .events = POLLIN}}};
  if (poll(streams.data(), streams.size(), static_cast<int>(std::ceil(seconds * 1000))) <= 0) {
    return false;
  }
  const auto receive = [](Descriptor& from) {
    std::array<char, 65536> buffer;
    const ssize_t got = read(from.get(), buffer.data(), buffer.size());
    if (got == 0) {
      from = {};
    }
    return std::string(buffer.data(), std::max<ssize_t>(got, 0));
  };
  if (streams[1].revents != 0) {
    const std::string text = receive(errors_);
    options_.log(text);
    errors_tail_ += text;
    errors_tail_.erase(0, errors_tail_.size() - std::min(errors_tail_.size(), kMaxMessageBytes));
  }
  if (streams[0].revents != 0) {
    unread_ += receive(output_);
  }
  return true;
}

std::optional<Json> Conversation::take_answer() {
  std::optional<Json> answer;
  std::size_t begin = 0;
  for (std::size_t end = 0; !answer && (end = unread_.find('\n', begin)) != std::string::npos;
       begin = end + 1) {
    const std::string_view line(&unread_[begin], end + 1 - begin);
    if (options_.only_answers) {
      const Json json = Json::parse(line, nullptr, false);
      answer = json.is_object() ? std::optional(json) : std::nullopt;
    } else if (const auto outcome = parse_answer(line)) {
      answer = Json(*outcome);
    }
    if (!answer) {
      options_.log(line);
    }
  }
  unread_.erase(0, begin);
  if (unread_.size() > kMaxLineBytes) {
    options_.log(std::exchange(unread_, ""));
  }
  return answer;
}

std::string Conversation::last_words() const {
  const std::string text = errors_tail_.substr(0, errors_tail_.find_last_not_of("\r\n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

// Output from between trials, such as a second answer to the last one, answers nothing.
void Conversation::skip_output(double seconds) {
  if (process_) {
    listen(seconds);
  }
  options_.log(std::exchange(unread_, ""));
}

Json Conversation::call(const std::string& line, double expected_seconds) {
  skip_output(0);
  const bool fresh = !process_ || process_->wait();
  const double asked_at = now_seconds();
  const double timeout_seconds = options_.patience.timeout_seconds(expected_seconds, fresh);
  if (fresh) {
    stop(0);
    start();
  }
  errors_tail_.clear();
  const auto kills = out_of_memory_kills();
  {
    const QuietPipes quiet;
    const std::string text = line + '\n';
    // A program that has died is noticed below.
    std::ignore = write(input_.get(), text.data(), text.size());
  }
  for (;;) {
    check_interrupt();
    // It is known to be dead before its output is read, so no last answer is missed.
    const auto exit = process_->wait(output_ ? 0 : 0.01);
    const bool heard = listen(exit || !output_ ? 0 : kPollSeconds);
    if (const auto answer = take_answer()) {
      options_.patience.answered(now_seconds() - asked_at, fresh);
      if (options_.restart_after_failure && answer->contains("error")) {
        stop(0);
      }
      return *answer;
    }
    if (exit && !heard) {
      int unread_bytes = 0;
      ioctl(input_.get(), FIONREAD, &unread_bytes);
      stop(0);
      // A program that ends after each answer was on its way out, and never saw this request.
      if (!fresh && unread_bytes > 0) {
        return call(line, expected_seconds);
      }
      Failure failure = death(*exit, kills, out_of_memory_kills());
      if (options_.only_answers && !failure.out_of_memory() && !last_words().empty()) {
        failure.message += ": " + last_words();
      }
      return Outcome(failure);
    }
    if (now_seconds() - asked_at > timeout_seconds) {
      options_.patience.gave_up();
      stop(0);
      return Outcome(Failure{
          .kind = Failure::Kind::kHang,
          .message = fmt::format(
              "it gave no answer within {:.1f} s (raise --probe-timeout if it is only slow)",
              timeout_seconds)});
    }
  }
}

}  // namespace feedrate
