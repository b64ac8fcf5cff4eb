#include "probes/ranks/ranks_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "probes/targets/interrupt.h"

namespace feedrate {

FEEDRATE_DEFINE_JSON(RankOutcome, outcome, cut_short)

namespace {

// Each rank's own target gives up on a hang long before this.
double trial_seconds(const Request& request) {
  return 900 + 4 * request.limit_seconds.value_or(request.seconds);
}

// An error that only says that another rank stopped must not hide that rank's own.
Target& start_together(Ranks& ranks, const std::function<Target&()>& start) {
  Target* target = nullptr;
  std::exception_ptr error;
  const bool cut_short = ranks.in_lockstep([&] {
    try {
      target = &start();
      target->share_memory(ranks.on_this_host());
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception&) {
      error = std::current_exception();
    }
  });
  if (error && !cut_short) {
    std::rethrow_exception(error);
  }
  if (!ranks.group().all(!error, kPreparingRankSeconds)) {
    throw std::runtime_error("the ranks' loaders differ in their first batches");
  }
  return *target;
}

// The vote is also what makes them begin together.
std::vector<Json> probe_together(Ranks& ranks, Target& target, const Request& request) {
  std::optional<Outcome> outcome;
  if (const auto why = ranks.leads() ? std::nullopt : target.misfit(request.params)) {
    outcome =
        Failure{.kind = *why == kNoMemory ? Failure::Kind::kOutOfMemory : Failure::Kind::kError,
                .message = *why};
  }
  bool cut_short = !outcome;
  if (ranks.group().all(!outcome, trial_seconds(request))) {
    cut_short = ranks.in_lockstep([&] { outcome = target.probe(request); });
  }
  const RankOutcome own{.outcome = outcome.value_or(Failure{}), .cut_short = cut_short};
  return ranks.group().gather(own, trial_seconds(request));
}

void add_rank(const Measurement& other, bool same_host, Measurement& slowest) {
  Usage& usage = slowest.usage;
  slowest.bad_files.insert(other.bad_files.begin(), other.bad_files.end());
  if (const auto free = other.usage.device_free_fraction) {
    usage.device_free_fraction = std::min(*free, usage.device_free_fraction.value_or(1));
  }
  // What a neighbour used of its cores is the job's own use.
  if (same_host && usage.cpu_cores && usage.foreign_cpu_cores) {
    const double ours = std::min(*usage.foreign_cpu_cores, other.usage.cpu_cores.value_or(0));
    *usage.cpu_cores += ours;
    *usage.foreign_cpu_cores -= ours;
  }
}

Target& start_all(Ranks& ranks, const std::function<Target&()>& start) {
  ranks.group().broadcast({{"start", true}}, 0);
  return start_together(ranks, start);
}

}  // namespace

RanksTarget::RanksTarget(Ranks& ranks, const std::function<Target&()>& start)
    : ranks_(ranks), own_(start_all(ranks, start)) {}

Outcome RanksTarget::probe(const Request& request) {
  ranks_.group().broadcast({{"probe", request}}, 0);
  std::vector<RankOutcome> outcomes;
  for (const Json& answer : probe_together(ranks_, own_, request)) {
    outcomes.push_back(answer.get<RankOutcome>());
    outcomes.back().host = ranks_.host_of(static_cast<int>(outcomes.size()) - 1);
  }
  return slowest_of(outcomes);
}

Json follow(Ranks& ranks, const std::function<Target&()>& start) {
  for (Target* target = nullptr;;) {
    const Json order = ranks.group().broadcast({}, kPreparingRankSeconds);
    if (order.contains("start")) {
      target = &start_together(ranks, start);
      defer_interrupts();
    } else if (order.contains("probe") && target != nullptr) {
      probe_together(ranks, *target, order.at("probe"));
    } else {
      return order.at("done");
    }
  }
}

void dismiss(Ranks& ranks, const Json& last_word) {
  ranks.group().broadcast({{"done", last_word}}, 0);
}

Outcome slowest_of(std::span<const RankOutcome> ranks) {
  std::optional<Failure> gravest;
  const RankOutcome* least = nullptr;
  std::vector<RankRate> rates;
  for (const RankOutcome& rank : ranks) {
    RankRate& rate = rates.emplace_back(RankRate{.host = rank.host});
    if (const auto* measurement = std::get_if<Measurement>(&rank.outcome)) {
      rate.samples_per_second = measurement->rate();
      rate.waiting_fraction = measurement->time.waiting_fraction;
      rate.memory_bytes = measurement->usage.memory_bytes;
      if (!rank.cut_short && (least == nullptr ||
                              measurement->rate() < std::get<Measurement>(least->outcome).rate())) {
        least = &rank;
      }
    } else if (const auto& failure = std::get<Failure>(rank.outcome);
               !rank.cut_short &&
               (!gravest || (failure.out_of_memory() && !gravest->out_of_memory()))) {
      gravest = failure;
      gravest->message = fmt::format("rank {}: {}", rates.size() - 1, failure.message);
    }
  }
  if (gravest || least == nullptr) {
    return gravest.value_or(Failure{.message = "no rank measured anything"});
  }
  Measurement slowest = std::get<Measurement>(least->outcome);
  for (const RankOutcome& rank : ranks) {
    if (const auto* other = std::get_if<Measurement>(&rank.outcome); other && &rank != least) {
      add_rank(*other, rank.host == least->host, slowest);
    }
  }
  slowest.by_rank = std::move(rates);
  return slowest;
}

}  // namespace feedrate
