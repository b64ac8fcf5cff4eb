#include "probes/workload/data_survey.h"

#include <fmt/format.h>
#include <mntent.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>

#include "loader/bad_file.h"
#include "loader/source/read_file.h"
#include "loader/source/shuffle.h"
#include "loader/workers/sample_loader.h"

namespace feedrate {
namespace {

constexpr SampleId kSizeLooks = 256;
constexpr SampleId kHeaderLooks = 8;

// A later mount hides an earlier one.
std::string storage_of(const std::string& path) {
  std::string type = "unknown";
  if (FILE* mounts = setmntent("/proc/self/mounts", "r")) {
    while (const mntent* mount = getmntent(mounts)) {
      const std::string folder = mount->mnt_dir;
      if (folder == "/" || (path + '/').starts_with(folder + '/')) {
        type = mount->mnt_type;
      }
    }
    endmntent(mounts);
  }
  return type;
}

}  // namespace

DataSurvey survey_data(const SampleIndex& index, const LoaderOptions& options) {
  std::uint64_t hash = XXH64(index.memory().data(), index.memory().size(), 0);
  const Shuffle spread(index.size(), 0, 0);
  std::vector<std::pair<std::uintmax_t, std::string>> files;
  double bytes = 0;
  for (SampleId look = 0; look < std::min(kSizeLooks, index.size()); ++look) {
    std::error_code unreadable;
    const std::string path = index.path(spread[look]);
    const std::uintmax_t size = std::filesystem::file_size(path, unreadable);
    files.emplace_back(unreadable ? 0 : size, path);
    hash = XXH64(&size, sizeof(size), hash);
    bytes += static_cast<double>(files.back().first);
  }
  DataSurvey survey{.fingerprint = fmt::format("{:016x}", hash),
                    .storage = storage_of(std::string(index.root())),
                    .total_bytes = bytes / static_cast<double>(files.size()) * index.size(),
                    .output_size = output_size(index, options)};

  // The largest files first. A progressive JPEG holds two bytes of coefficients for each level.
  std::ranges::sort(files, std::greater());
  Decoder decoder(options.decoding);
  std::vector<std::uint8_t> buffer;
  std::string last_error;
  SampleId opened = 0;
  for (auto file = files.begin(); file != files.end() && opened < kHeaderLooks; ++file) {
    try {
      const std::size_t pixels = decoder.open(read_file(file->second, buffer)).size.pixels();
      const std::size_t needed =
          file->first + 2 * kChannels * (pixels + survey.output_size.pixels());
      survey.worker_bytes = std::max(survey.worker_bytes, static_cast<double>(needed));
      ++opened;
    } catch (const BadFile& error) {
      last_error = fmt::format("{}: {}", file->second, error.what());
    }
  }
  if (opened == 0) {
    throw BadFile(fmt::format("none of the {} files tried can be loaded; for example {}",
                              files.size(), last_error));
  }
  return survey;
}

}  // namespace feedrate
