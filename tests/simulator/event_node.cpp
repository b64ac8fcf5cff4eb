#include "tests/simulator/event_node.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <queue>

namespace feedrate::testing {
namespace {

// Samples are simulated eight at a time.
constexpr int kChunk = 8;
constexpr int kCosts = 2048;

using Event = std::pair<double, int>;  // when, and which task
using Events = std::priority_queue<Event, std::vector<Event>, std::greater<>>;

}  // namespace

EventNode::EventNode(std::uint64_t seed, std::uint64_t sibling, std::uint64_t noise_seed)
    : Node(noise_seed), costs_(kCosts) {
  Traits traits(seed, sibling);
  kind_ = std::vector{"decode", "model", "storage", "latency"}[seed % 4];
  cores_ = std::clamp(std::round(traits.size(8, kind_ == "latency" ? 32 : 96)), 8.0, 96.0);
  decode_ = traits.size(0.001, 0.008);
  const double all_cores = decode_ / cores_;
  latency_ = decode_ * (kind_ == "latency" ? traits.size(1, 5) : traits.size(0.02, 0.3));
  storage_ = all_cores * (kind_ == "storage" ? traits.size(1.3, 4) : traits.size(0.1, 0.6));
  step_ = all_cores * (kind_ == "model" ? traits.size(1.2, 6) : traits.size(0.25, 0.8));
  step_overhead_ = step_ * traits.size(2, 40);
  copy_ = step_ * traits.size(0.02, 0.25);
  pinning_cost_ = traits.chance(0.4) ? traits.size(0.04, 0.2) : 0;
  crowding_ = traits.size(0.03, 0.25);
  whole_batches_ = traits.chance(0.3);
  worker_memory_ = traits.size(0.002, 0.015);
  sample_memory_ = 1 / (traits.size(1500, 16000) * (whole_batches_ ? cores_ / 2 : 1));
  largest_batch_ = traits.chance(0.5) ? 512 : traits.chance(0.5) ? 256 : 128;

  std::mt19937_64 random(seed);
  std::lognormal_distribution<double> cost(0, traits.between(0.15, 0.9));
  std::ranges::generate(costs_, [&] { return cost(random); });
  const double mean = std::accumulate(costs_.begin(), costs_.end(), 0.0) / kCosts;
  std::ranges::for_each(costs_, [&](double& each) { each /= mean; });
}

bool EventNode::has_memory_for(const Setting& setting) const {
  const int in_flight =
      setting.workers == 0 ? 1 : setting.prefetch * (whole_batches_ ? setting.workers : 1);
  return setting.batch_size <= largest_batch_ &&
         setting.workers * worker_memory_ + (in_flight + 2) * setting.batch_size * sample_memory_ <=
             0.9;
}

// A task is read, then decoded. Decoding shares the cores, so it runs on a clock of its own that
// slows as more tasks are runnable.
class EventNode::Run {
 public:
  Run(const EventNode& node, const Setting& setting)
      : node_(node),
        setting_(setting),
        tasks_a_batch_(node.whole_batches_ ? 1 : setting.batch_size / kChunk),
        samples_(1.0 * setting.batch_size / tasks_a_batch_),
        depth_(setting.prefetch * (node.whole_batches_ ? setting.workers : 1)),
        idle_(setting.workers) {}

  // The window covers whole passes over the costs, after the queue has settled.
  double rate() {
    const int pass = kCosts / tasks_a_batch_;
    const int warm_up = std::max(pass / 2, 2 * depth_);
    run_until(warm_up);
    const double start = now_;
    const int done = finished_;
    run_until(warm_up + 3 * pass);
    return std::min(3 * kCosts, finished_ - done + setting_.workers) * samples_ / (now_ - start);
  }

 private:
  double speed() const {
    const double load = static_cast<double>(decoding_.size() + 1) / node_.cores_;
    return load <= 1 ? 1 : std::pow(load, -1 - node_.crowding_ / std::numbers::ln2);
  }

  void start_tasks() {
    for (; idle_ > 0 && started_ / tasks_a_batch_ < taken_ + depth_; --idle_, ++started_) {
      pipe_free_ = std::max(pipe_free_, now_) + samples_ * node_.storage_;
      reading_.emplace(std::max(pipe_free_, now_ + samples_ * node_.latency_), started_);
      left_.resize(started_ / tasks_a_batch_ + 1, tasks_a_batch_);
    }
  }

  void start_step() {
    if (now_ >= step_end_ && taken_ < std::ssize(left_) && left_[taken_] == 0) {
      ++taken_;
      // The training thread competes for a core too, and polls each worker.
      const double overhead =
          node_.step_overhead_ / std::sqrt(speed()) * (1 + 0.001 * setting_.workers);
      step_end_ = now_ + overhead +
                  setting_.batch_size * (node_.step_ + (setting_.pinned ? 0 : node_.copy_));
    }
  }

  double work_of(int task) const {
    // A whole batch averages its chunks' costs.
    const double cost = 1 + (node_.costs_[task % kCosts] - 1) / std::sqrt(samples_ / kChunk);
    return cost * samples_ * node_.decode_ * (1 + (setting_.pinned ? node_.pinning_cost_ : 0));
  }

  void run_until(int batches) {
    for (start_tasks(); taken_ < batches; start_step(), start_tasks()) {
      const double pace = speed();
      const double read = reading_.empty() ? HUGE_VAL : reading_.top().first;
      const double decoded =
          decoding_.empty() ? HUGE_VAL : now_ + (decoding_.top().first - work_clock_) / pace;
      const double next = std::min({read, decoded, step_end_ > now_ ? step_end_ : HUGE_VAL});
      work_clock_ += (next - now_) * pace;
      now_ = next;
      if (next == read) {
        decoding_.emplace(work_clock_ + work_of(reading_.top().second), reading_.top().second);
        reading_.pop();
      } else if (next == decoded) {
        --left_[decoding_.top().second / tasks_a_batch_];
        decoding_.pop();
        ++idle_;
        ++finished_;
      }
    }
  }

  const EventNode& node_;
  Setting setting_;
  int tasks_a_batch_;
  double samples_;  // in a task
  int depth_;
  int idle_;
  Events reading_;
  Events decoding_;
  std::vector<int> left_;  // tasks, for each batch
  int started_ = 0;
  int finished_ = 0;
  int taken_ = 0;
  double now_ = 0;
  double work_clock_ = 0;
  double pipe_free_ = 0;
  double step_end_ = 0;
};

double EventNode::compute_rate(const Setting& setting) const {
  if (setting.workers > 0) {
    return Run(*this, setting).rate();
  }
  const double pinning = setting.pinned ? decode_ * pinning_cost_ : copy_;
  return 1 / (std::max(latency_, storage_) + decode_ + pinning + step_ +
              step_overhead_ / setting.batch_size);
}

}  // namespace feedrate::testing
