#include "probes/ranks/group.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stdexcept>

#include "loader/system/clock.h"
#include "loader/system/environment.h"
#include "loader/text.h"
#include "probes/targets/interrupt.h"

namespace feedrate {
namespace {

constexpr double kBeatSeconds = 0.25;
constexpr double kSilenceSeconds = 20;
constexpr double kLookSeconds = 0.05;
constexpr double kLeavingSeconds = 3;
constexpr std::int64_t kNo = std::int64_t{1} << 32;

void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// The store outlives a tune, and under torchrun a restart.
std::string new_prefix(Board& board, int rank) {
  const std::string run =
      "feedrate/" + from_environment("TORCHELASTIC_RESTART_COUNT").value_or("0").string();
  return fmt::format("{}/{}/", run, board.add(fmt::format("{}/tunes/{}", run, rank), 1));
}

}  // namespace

double joining_seconds() {
  const std::string text = from_environment("FEEDRATE_RANK_TIMEOUT").value_or("120");
  const auto seconds = number_of(text);
  if (!(seconds >= 1 && seconds <= kMaxSeconds)) {
    throw std::invalid_argument(
        fmt::format("FEEDRATE_RANK_TIMEOUT is a number of seconds from 1, not '{}'", text));
  }
  return seconds.value();
}

Group::Group(std::unique_ptr<Board> board, int rank, int size)
    : board_(std::move(board)), rank_(rank), size_(size), prefix_(new_prefix(*board_, rank)) {
  joining_seconds();  // so that a wrong one throws here
  heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

// Rank 0 may be the store's host, so it leaves last.
Group::~Group() {
  heart_ = {};
  try {
    const double deadline = now_seconds() + kLeavingSeconds;
    for (auto left = board_->add(key("left"), 1);
         rank_ == 0 && left < size_ && now_seconds() < deadline;
         left = board_->add(key("left"), 0)) {
      sleep_for(0.005);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the host has left
  }
}

// Each rank watches the next, which keeps the store's load in proportion to their number. Time is
// counted in beats, so that a suspended job does not take itself for dead.
void Group::beat(const std::stop_token& stop) try {
  const int watched = (rank_ + 1) % size_;
  const double joining = joining_seconds();
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  double silent = 0;
  for (std::int64_t seen = 0; !stop.stop_requested(); silent += kBeatSeconds) {
    board_->add(key(fmt::format("beats/{}", rank_)), 1);
    const std::int64_t beats = board_->add(key(fmt::format("beats/{}", watched)), 0);
    silent = std::exchange(seen, beats) == beats ? silent : 0;
    if (beats == 0 && silent > joining) {
      fail(fmt::format(
          "rank {} did not begin to tune within {:g} s. Every rank must take part; give --ranks 1 "
          "to tune one alone, or raise FEEDRATE_RANK_TIMEOUT",
          watched, joining));
    } else if (beats > 0 && silent > std::min(kSilenceSeconds, joining)) {
      fail(
          fmt::format("rank {} has given no sign of life for {:.0f} s; it may have been killed or "
                      "run out of memory",
                      watched, silent));
    }
    never.wait_for(lock, stop, std::chrono::duration<double>(kBeatSeconds), [] { return false; });
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call meets it too
}

void Group::fail(const std::string& cause, bool bad_input) noexcept try {
  if (board_->add(key("failures"), 1) == 1) {
    board_->set(key("failure"), to_line({{"cause", cause}, {"bad_input", bad_input}}));
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others lose the store too
}

void Group::throw_if_failed() {
  check_interrupt();
  if (const auto text = board_->find(key("failure"))) {
    const Json failure = Json::parse(*text);
    const std::string cause = failure.at("cause");
    if (failure.at("bad_input")) {
      throw std::invalid_argument(cause);
    }
    throw std::runtime_error(cause);
  }
}

// The store's own wait cannot be interrupted, and would hold up the heartbeat. Sleeping a twentieth
// of the time waited so far adds little to a short wait, and asks seldom in a long one.
std::string Group::await(const std::string& name, double seconds, const std::string& whom) {
  double look_at = kLookSeconds;
  for (double waited = 0, last = now_seconds();;) {
    if (auto value = board_->find(key(name))) {
      return std::move(*value);
    }
    if (waited >= look_at) {
      look_at = waited + kLookSeconds;
      throw_if_failed();
    }
    if (waited > seconds) {
      throw std::runtime_error(fmt::format("{} did not answer within {:.0f} s", whom, seconds));
    }
    sleep_for(std::clamp(waited / 20, 50e-6, 0.005));
    const double before = std::exchange(last, now_seconds());
    waited += std::min(last - before, 1.0);
  }
}

Json Group::broadcast(const Json& value, double seconds) {
  const std::string name = std::to_string(++calls_);
  if (rank_ != 0) {
    return Json::parse(await(name, seconds, "rank 0"));
  }
  board_->set(key(name), to_line(value));
  return value;
}

std::vector<Json> Group::gather(const Json& value, double seconds) {
  const auto name = [call = ++calls_](int rank) { return fmt::format("{}/{}", call, rank); };
  if (rank_ != 0) {
    board_->set(key(name(rank_)), to_line(value));
    return {};
  }
  std::vector<Json> values(1, value);
  for (int rank = 1; rank < size_; ++rank) {
    values.push_back(Json::parse(await(name(rank), seconds, fmt::format("rank {}", rank))));
    board_->erase(key(name(rank)));
  }
  return values;
}

// The last to arrive gives the result. All have read the vote before by then.
bool Group::all(bool yes, double seconds) {
  const std::string name = std::to_string(++calls_);
  const auto before = std::exchange(last_vote_, name);
  const std::int64_t sum = board_->add(key(name + "/votes"), yes ? 1 : 1 + kNo);
  if (sum % kNo < size_) {
    return await(name, seconds, "another rank") == "yes";
  }
  board_->set(key(name), sum < kNo ? "yes" : "no");
  if (before) {
    board_->erase(key(*before));
    board_->erase(key(*before + "/votes"));
  }
  return sum < kNo;
}

}  // namespace feedrate
