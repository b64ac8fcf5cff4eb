#include "probes/workload/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <thread>
#include <vector>

#include "loader/bad_file.h"
#include "loader/source/read_file.h"
#include "loader/source/shuffle.h"
#include "loader/system/clock.h"

namespace feedrate {
namespace {

constexpr SampleId kLooks = 24;
constexpr int kReaders = 16;
// More than a minute of probes needs to tell settings apart.
constexpr SampleId kMostWarmed = 100'000;

// mincore calls every page resident in a file that is not ours to write. A read that may not
// wait works on any file, but not on every file system, and starts to fetch the page.
std::optional<bool> is_cached(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || status.st_size == 0) {
    return std::nullopt;
  }
  unsigned char byte = 0;
  if (status.st_uid == geteuid() || access(path.c_str(), W_OK) == 0) {
    if (void* page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.get(), 0); page != MAP_FAILED) {
      const bool known = mincore(page, 1, &byte) == 0;
      munmap(page, 1);
      return known ? std::optional((byte & 1) != 0) : std::nullopt;
    }
  }
  const iovec into{.iov_base = &byte, .iov_len = 1};
  if (preadv2(file.get(), &into, 1, 0, RWF_NOWAIT) == 1) {
    return true;
  }
  return errno == EAGAIN ? std::optional(false) : std::nullopt;
}

}  // namespace

std::optional<double> cached_fraction(const SampleIndex& index, std::uint64_t seed) {
  const Shuffle spread(index.size(), seed, 0);
  double known = 0;
  double cached = 0;
  for (SampleId look = 0; look < std::min(kLooks, index.size()); ++look) {
    if (const auto found = is_cached(index.path(spread[look]))) {
      ++known;
      cached += *found ? 1 : 0;
    }
  }
  return known > 0 ? std::optional(cached / known) : std::nullopt;
}

std::optional<SampleIndex> warm_samples(const SampleIndex& index, double seconds) {
  const Shuffle spread(index.size(), 0, 0);
  const SampleId wanted = std::min(index.size(), kMostWarmed);
  const double deadline = now_seconds() + seconds;
  std::atomic<SampleId> begun = 0;
  const auto read_some = [&] {
    std::vector<std::uint8_t> buffer;
    while (begun == 0 || now_seconds() < deadline) {
      const SampleId place = begun++;
      if (place >= wanted) {
        return;
      }
      try {
        read_file(index.path(spread[place]), buffer);
      } catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): the probes report it
      }
    }
  };
  {
    std::vector<std::jthread> readers(kReaders);
    std::ranges::generate(readers, [&] { return std::jthread(read_some); });
  }
  const SampleId warmed = std::min(begun.load(), wanted);
  if (warmed == index.size()) {
    return std::nullopt;
  }
  std::vector<SampleId> samples(wanted);
  for (SampleId place = 0; place < wanted; ++place) {
    samples[place] = spread[place % warmed];
  }
  return index.subset(samples);
}

}  // namespace feedrate
