#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "loader/source/source.h"

namespace feedrate {

struct PackOptions {
  std::filesystem::path out;
  /// Larger images are stored as JPEGs of this longer side.
  std::optional<int> max_side;
  /// So are the others, at their own size, where that makes the file smaller.
  bool recompress = false;
  int quality = 90;
  /// By default about 128 MiB of the source, and at most 10,000.
  std::optional<std::uint32_t> shard_samples;
};

struct Packed {
  std::uint64_t samples = 0;
  std::uint64_t shrunk = 0;
  std::uint64_t shards = 0;
  std::uint64_t bytes = 0;
  /// With skip_bad_files, those that were left out, each with the cause.
  std::vector<std::pair<std::string, std::string>> bad_files;
};

/// Throws std::invalid_argument unless `out` is new, empty or an unfinished pack, and outside
/// `data`.
void check_pack_folder(const std::filesystem::path& out, const std::string& data);

/// Writes WebDataset shards and their index, the same for any number of threads. Unless the options
/// say not to shuffle, the samples are in the order of their seed. No shard has its name before
/// all are whole.
Packed pack(const SampleIndex& index, const LoaderOptions& options, const PackOptions& how,
            std::size_t threads, Progress& progress);

}  // namespace feedrate
