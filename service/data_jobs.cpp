#include "service/data_jobs.h"

#include <fmt/format.h>

#include <cmath>

#include "loader/source/open_data.h"
#include "loader/system/clock.h"
#include "loader/system/threads.h"
#include "probes/machine/this_machine.h"
#include "probes/targets/interrupt.h"
#include "reports/units.h"

namespace feedrate {
namespace {

template <class Work>
auto watched(const char* doing, const char* things, const Listener& listener, const Work& work) {
  std::optional<std::invoke_result_t<Work, Progress&>> result;
  Progress progress;
  const double start = now_seconds();
  run_watched([&] { result.emplace(work(progress)); },
              [&] {
                check_interrupt();
                const double spent = now_seconds() - start;
                const auto done = static_cast<double>(progress.done);
                const auto total = static_cast<double>(progress.total);
                if (spent > 0.5) {
                  listener.on_progress(
                      done == 0 ? fmt::format("{}, for {}", doing, duration_text(spent))
                                : fmt::format("{}: {} of {} {}, about {} left", doing,
                                              amount_text(done), amount_text(total), things,
                                              duration_text(spent * (total - done) / done)));
                }
              });
  return std::move(result).value();
}

// Threads that wait for a server leave their cores to others.
std::size_t threads_for(const SampleIndex& index) {
  const auto cores = static_cast<std::size_t>(std::ceil(this_machine().usable_cores));
  return index.traits().remote ? std::max(2 * cores, kOpeningThreads) : 2 * cores;
}

}  // namespace

SampleIndex open_watched(const LoaderOptions& options, const Listener& listener) {
  return watched("indexing", "shards", listener,
                 [&](Progress& progress) { return open_data(options, progress); });
}

Scan scan_data(const LoaderOptions& options, const Listener& listener) {
  return scan_index(open_watched(options, listener), options, listener);
}

Scan scan_index(const SampleIndex& index, const LoaderOptions& options, const Listener& listener) {
  return watched("checking", "samples", listener, [&](Progress& progress) {
    return scan(index, options, threads_for(index), progress);
  });
}

Packed pack_data(const LoaderOptions& options, const PackOptions& how, const Listener& listener) {
  check_pack_folder(how.out, options.data);
  const SampleIndex index = open_watched(options, listener);
  for (const std::string& note : index.notes()) {
    listener.say(note);
  }
  defer_interrupts();
  return pack_index(index, options, how, listener);
}

Packed pack_index(const SampleIndex& index, const LoaderOptions& options, const PackOptions& how,
                  const Listener& listener) {
  return watched("packing", "samples", listener, [&](Progress& progress) {
    return pack(index, options, how, threads_for(index), progress);
  });
}

}  // namespace feedrate
