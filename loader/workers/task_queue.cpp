#include "loader/workers/task_queue.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "loader/system/futex.h"

namespace feedrate {
namespace {

constexpr std::size_t kCacheLine = 64;
// Pages of causes cost nothing until a task fails.
constexpr std::size_t kCauseBytes = 256;

constexpr std::uint32_t kFinished = 0;
constexpr std::uint32_t kPending = 1;
constexpr std::uint32_t kClaimed = 2;  // plus the worker's number

// Each total has one writer.
template <class T>
void add(std::atomic<T>& total, T amount) {
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

struct TaskQueue::Header {  // NOLINT(clang-analyzer-optin.performance.Padding)
  std::size_t capacity;
  int workers;
  alignas(kCacheLine) std::atomic<Ticket> published;
  std::atomic<std::uint32_t> publications;  // idle workers sleep on this
  std::atomic<std::size_t> awaited;         // the cell that the owner sleeps on
  alignas(kCacheLine) std::atomic<Ticket> cursor;
};

struct alignas(kCacheLine) TaskQueue::Cell {
  std::atomic<std::uint32_t> state;
  Task task;
};

struct alignas(kCacheLine) TaskQueue::Tally {
  std::atomic<std::uint64_t> samples;
  std::atomic<double> read_seconds;
  std::atomic<double> decode_seconds;
  std::atomic<double> transform_seconds;
};

WorkTotals& WorkTotals::operator+=(const WorkTotals& other) {
  samples += other.samples;
  read_seconds += other.read_seconds;
  decode_seconds += other.decode_seconds;
  transform_seconds += other.transform_seconds;
  return *this;
}

TaskQueue::TaskQueue(std::size_t capacity, int workers)
    : memory_("feedrate-tasks",
              sizeof(Header) + workers * sizeof(Tally) + capacity * (sizeof(Cell) + kCauseBytes)) {
  memory_.at<Header>(0)->capacity = capacity;
  memory_.at<Header>(0)->workers = workers;
  locate_parts();
}

TaskQueue::TaskQueue(SharedMemory memory) : memory_(std::move(memory)) { locate_parts(); }

void TaskQueue::locate_parts() {
  header_ = memory_.at<Header>(0);
  tallies_ = memory_.at<Tally>(sizeof(Header));
  cells_ = reinterpret_cast<Cell*>(tallies_ + header_->workers);
  causes_ = reinterpret_cast<char*>(cells_ + header_->capacity);
}

TaskQueue::Cell& TaskQueue::cell(Ticket ticket) const { return cells_[ticket % header_->capacity]; }

Task& TaskQueue::task(Ticket ticket) const { return cell(ticket).task; }

std::string TaskQueue::cause(Ticket ticket) const {
  return causes_ + ticket % header_->capacity * kCauseBytes;
}

void TaskQueue::set_cause(Ticket ticket, std::string_view cause) const {
  char* text = causes_ + ticket % header_->capacity * kCauseBytes;
  *std::ranges::copy(cause.substr(0, kCauseBytes - 1), text).out = '\0';
}

void TaskQueue::push(const Task& task) {
  Cell& next = cell(pushed_++);
  next.task = task;
  next.state.store(kPending, std::memory_order_release);
}

void TaskQueue::publish() {
  const Ticket added = pushed_ - header_->published.exchange(pushed_);
  if (added > 0) {
    ++header_->publications;
    futex_wake(header_->publications, static_cast<int>(added));
  }
}

void TaskQueue::cancel_unclaimed() const {
  for (Ticket ticket = header_->cursor.exchange(pushed_); ticket < pushed_; ++ticket) {
    std::uint32_t expected = kPending;
    cell(ticket).state.compare_exchange_strong(expected, kFinished);
  }
}

bool TaskQueue::finished(Ticket ticket) const { return cell(ticket).state == kFinished; }

std::optional<int> TaskQueue::claimant(Ticket ticket) const {
  const std::uint32_t state = cell(ticket).state;
  return state >= kClaimed ? std::optional<int>(state - kClaimed) : std::nullopt;
}

void TaskQueue::wait(Ticket ticket, double seconds) const {
  header_->awaited = ticket % header_->capacity;
  if (const std::uint32_t state = cell(ticket).state; state != kFinished) {
    futex_wait(cell(ticket).state, state, seconds);
  }
  header_->awaited = header_->capacity;
}

WorkTotals TaskQueue::totals() const {
  WorkTotals sum;
  for (const Tally& tally : std::span(tallies_, header_->workers)) {
    sum += {.samples = tally.samples,
            .read_seconds = tally.read_seconds,
            .decode_seconds = tally.decode_seconds,
            .transform_seconds = tally.transform_seconds};
  }
  return sum;
}

// The cell's state is the claim. The cursor only saves searching, and anyone may advance it. A
// worker that slept through a whole lap claims a later task in the same cell, which is harmless.
std::optional<Ticket> TaskQueue::claim(int worker) const {
  for (Ticket ticket = header_->cursor; ticket < header_->published; ticket = header_->cursor) {
    std::uint32_t expected = kPending;
    const bool won = cell(ticket).state.compare_exchange_strong(expected, kClaimed + worker);
    Ticket seen = ticket;
    header_->cursor.compare_exchange_strong(seen, ticket + 1);
    if (won) {
      return ticket;
    }
  }
  return std::nullopt;
}

// The timeout covers a wake-up that went to a worker as it was killed.
Ticket TaskQueue::wait_and_claim(int worker) const {
  for (;;) {
    const std::uint32_t publications = header_->publications;
    if (const auto ticket = claim(worker)) {
      return *ticket;
    }
    futex_wait(header_->publications, publications, 1);
  }
}

std::optional<Ticket> TaskQueue::unfinished_claim(int worker) const {
  for (Ticket ticket = 0; ticket < header_->capacity; ++ticket) {
    if (claimant(ticket) == worker) {
      return ticket;
    }
  }
  return std::nullopt;
}

void TaskQueue::finish(Ticket ticket) const {
  cell(ticket).state = kFinished;
  if (header_->awaited == ticket % header_->capacity) {
    futex_wake(cell(ticket).state, 1);
  }
}

void TaskQueue::add_work(int worker, const WorkTotals& work) const {
  Tally& tally = tallies_[worker];
  add(tally.samples, work.samples);
  add(tally.read_seconds, work.read_seconds);
  add(tally.decode_seconds, work.decode_seconds);
  add(tally.transform_seconds, work.transform_seconds);
}

}  // namespace feedrate
