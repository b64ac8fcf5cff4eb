#include "service/comparison_part.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "loader/index/shuffle.h"
#include "loader/storage/storage.h"
#include "probes/targets/interrupt.h"
#include "probes/workload/page_cache.h"
#include "reports/units.h"
#include "service/data_jobs.h"

namespace feedrate {
namespace {

constexpr double kUsualBytes = 512 << 20;
constexpr double kUsualMostSamples = 20'000;
constexpr double kLeastBatches = 8;

}  // namespace

std::vector<SampleId> comparison_part(OpenData& data, const LoaderOptions& options,
                                      std::optional<std::uint64_t> most, const Listener& listener) {
  const SampleIndex& index = *data.index;
  const double usual =
      std::max(std::min(kUsualBytes / data.survey.total_bytes * index.size(), kUsualMostSamples),
               kLeastBatches * options.settings.batch_size);
  std::vector<SampleId> part(
      std::min<std::uint64_t>(most.value_or(static_cast<std::uint64_t>(usual)), index.size()));
  // Some libraries read shards from end to end, so those are taken whole.
  const Shuffle spread(index.size(), 0, 0);
  for (SampleId place = 0; place < part.size(); ++place) {
    part[place] = index.shards() > 0 ? place : spread[place];
  }
  std::ranges::sort(part);
  if (part.size() < index.size()) {
    data.notes.push_back(fmt::format(
        "All read {} of the {} samples. Converting the whole would take about {:.3g} times the "
        "time and the space.",
        amount_text(static_cast<double>(part.size())), amount_text(index.size()),
        index.size() / static_cast<double>(part.size())));
  }

  const auto bad_files = scan_index(index.subset(part), options, listener).bad_files;
  if (!bad_files.empty()) {
    const std::map<std::string, std::string> bad(bad_files.begin(), bad_files.end());
    const std::string example = bad.begin()->first + ": " + bad.begin()->second;
    std::erase_if(part, [&](SampleId sample) { return bad.contains(index.path(sample)); });
    if (part.empty()) {
      throw std::invalid_argument("no file could be loaded; for example " + example);
    }
    data.notes.push_back(fmt::format("All left out {}, such as {}.",
                                     count_text(static_cast<double>(bad.size()), "bad file"),
                                     example));
  }
  return part;
}

void warm(const SampleIndex& part, const std::filesystem::path& scratch) {
  if (!part.traits().remote) {
    warm_samples(part, {}, kMaxSeconds);
  }
  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch)) {
    if (const auto file = find_file(entry.path())) {
      check_interrupt();
      stream_file(*file, [](std::string_view) {});
    }
  }
}

// Not JSON, because a path need not be UTF-8.
SharedMemory listing_of(const Json& facts, const SampleIndex& index,
                        const std::vector<SampleId>& part) {
  std::string text = to_line(facts);
  for (const SampleId sample : part) {
    const Extent extent = index.extent(sample);
    fmt::format_to(std::back_inserter(text), "{0}{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}", '\0', sample,
                   std::max(index.label(sample), 0), extent.offset,
                   extent.shard != 0 ? extent.size : 0, index.name(sample), index.location(sample));
  }
  return SharedMemory::holding("feedrate-listing", text);
}

}  // namespace feedrate
