#include "loader/tools/pack.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <numeric>

#include "loader/bad_file.h"
#include "loader/index/shuffle.h"
#include "loader/source/pack_index.h"
#include "loader/storage/location.h"
#include "loader/storage/sample_reader.h"
#include "loader/system/hash.h"
#include "loader/system/threads.h"
#include "loader/tools/shard_writer.h"
#include "loader/tools/shrinker.h"

namespace feedrate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPartial = ".partial";

bool is_ours(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with(kPackIndexName) ||
         (name.starts_with("shard-") && (name.ends_with(".tar") || name.ends_with(".tar.partial")));
}

/// Marks a folder as an unfinished pack, and keeps a second packer out.
class Packing {
 public:
  explicit Packing(fs::path out) : out_(std::move(out)) {
    std::error_code error;
    made_folder_ = fs::create_directories(out_, error);
    mark_ = Descriptor(open((out_ / kPackingName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!mark_) {
      throw std::invalid_argument(fmt::format("cannot write to {}: {}", out_.string(),
                                              error ? error.message() : strerror(errno)));
    }
    if (flock(mark_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw std::invalid_argument(fmt::format("another process is packing into {}", out_.string()));
    }
    clear();
  }
  Packing(const Packing&) = delete;
  Packing& operator=(const Packing&) = delete;

  ~Packing() {
    std::error_code ignored;
    if (!whole_) {
      clear();
    }
    fs::remove(out_ / kPackingName, ignored);
    if (!whole_ && made_folder_) {
      fs::remove(out_, ignored);
    }
  }

  fs::path partial(const std::string& name) const { return out_ / (name + kPartial); }

  void finish(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      fs::rename(partial(name), out_ / name);
    }
    whole_ = true;
  }

 private:
  void clear() const {
    std::error_code ignored;
    for (const fs::path& file : fs::directory_iterator(out_, ignored)) {
      if (is_ours(file)) {
        fs::remove(file, ignored);
      }
    }
  }

  fs::path out_;
  Descriptor mark_;
  bool made_folder_ = false;
  bool whole_ = false;
};

std::uint64_t usual_shard_samples(const SampleIndex& index) {
  constexpr std::uint64_t kShardBytes = 128 << 20;
  constexpr std::uint64_t kMostSamples = 10'000;
  const Shuffle spread(index.size(), 0, 0);
  std::vector<std::uint64_t> sizes(std::min<SampleId>(index.size(), 64));
  for_each_parallel(sizes.size(), index.traits().remote ? kOpeningThreads : 1,
                    [&](std::size_t look) { sizes[look] = file_bytes(index, spread[look]); });
  const std::uint64_t mean = std::reduce(sizes.begin(), sizes.end()) / sizes.size();
  return std::clamp<std::uint64_t>(kShardBytes / (mean + 1), 1, kMostSamples);
}

/// Writes one shard. Not thread-safe.
class ShardPacker {
 public:
  ShardPacker(const SampleIndex& index, const LoaderOptions& options, const PackOptions& how,
              fs::path file)
      : index_(index),
        options_(options),
        recompress_(how.recompress),
        file_(std::move(file)),
        writer_(file_),
        decoder_(options.decoding),
        shrinker_(how.max_side.value_or(std::numeric_limits<int>::max()), how.quality) {}

  /// Its key is its place in the source. Throws BadFile before it writes anything.
  void add(SampleId id, Bytes image) {
    Sample sample{.label = index_.label(id), .boxes = index_.boxes(id)};
    const ImageHeader header = decoder_.open(image);
    bool shrinks = shrinker_.is_too_large(header.size);
    if (shrinks || recompress_) {
      small_ = shrinker_.shrink(decoder_, header, options_.decoding.apply_exif, sample.boxes);
      shrinks = shrinks || small_.size() < image.size();
    }
    if (shrinks) {
      image = small_;
      ++packed.shrunk;
    }
    std::ranges::transform(index_.captions(id), std::back_inserter(sample.captions),
                           [](std::string_view caption) { return std::string(caption); });
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::string_view cell = index_.cell(id, column);
      sample.cells.push_back(is_url(cell) ? without_secrets(cell) : std::string(cell));
    }
    if (index_.traits().boxes || index_.kind() == "COCO") {
      sample.image_id = index_.image_id(id);
    }
    const std::string key = fmt::format("{:08}.", id);
    const auto put = [&](const char* ending, const std::string& text) {
      if (!text.empty()) {
        writer_.add(key + ending, std::as_bytes(std::span(text)));
      }
    };
    put("cls", index_.traits().labels ? std::to_string(sample.label) : "");
    sample.name = key + (shrinks ? "jpg" : decoder_.format());
    sample.extent = {.offset = writer_.add(sample.name, std::as_bytes(image)),
                     .size = static_cast<std::uint32_t>(image.size())};
    put("json", sample_json(sample, columns_));
    put("txt", sample.captions.empty() ? "" : sample.captions.front());
    samples_.push_back(std::move(sample));
  }

  /// Returns its line of the index.
  std::string finish(const std::string& name) {
    packed.samples = samples_.size();
    packed.bytes = writer_.close();
    std::vector<std::uint8_t> head(std::min<std::uint64_t>(kPackHeadBytes, packed.bytes));
    read_part(file_, stat_file(file_).version, 0, head);
    return shard_line(name, packed.bytes, hash_of(head), samples_);
  }

  Packed packed;

 private:
  const SampleIndex& index_;
  const LoaderOptions& options_;
  std::vector<std::string> columns_ = index_.columns();
  bool recompress_;
  fs::path file_;
  ShardWriter writer_;
  Decoder decoder_;
  Shrinker shrinker_;
  std::vector<std::uint8_t> small_;
  std::vector<Sample> samples_;
};

void write_index(const fs::path& path, const std::vector<std::string>& lines) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) {
    throw_errno("write " + path.string());
  }
  std::uint64_t at = 0;
  for (const std::string& line : lines) {
    write_at(file.get(), line.data(), line.size(), std::exchange(at, at + line.size()),
             path.string());
  }
}

}  // namespace

void check_pack_folder(const fs::path& out, const std::string& data) {
  if (out.empty() || out.string().find("://") != std::string::npos) {
    throw std::invalid_argument(
        "a pack is written to a local folder; copy it to a server afterwards");
  }
  std::error_code absent;
  if (fs::exists(out, absent) && !fs::exists(out / kPackingName, absent) &&
      !(fs::is_directory(out, absent) && fs::is_empty(out, absent))) {
    throw std::invalid_argument(
        fmt::format("{} is not an empty folder; name a new one", out.string()));
  }
  if ((canonical_location(out) + '/').starts_with(canonical_location(data) + '/')) {
    throw std::invalid_argument(fmt::format(
        "{} is inside the data set, which feedrate never writes to; name another folder",
        out.string()));
  }
}

Packed pack(const SampleIndex& index, const LoaderOptions& options, const PackOptions& how,
            std::size_t threads, Progress& progress) {
  const std::uint64_t samples = index.size();
  const std::uint64_t most = how.shard_samples ? *how.shard_samples : usual_shard_samples(index);
  const std::uint64_t shards = (samples + most - 1) / most;
  const Shuffle shuffle(index.size(), options.sampling.seed, 0);
  const SampleReader reader(index, options.caches.disk_bytes);
  Packing packing(how.out);
  std::vector<std::string> names(shards);
  std::vector<std::string> lines(shards + 1);
  std::vector<Packed> parts(shards);
  progress.done = 0;
  progress.total = samples;
  for_each_parallel(shards, threads, [&](std::size_t shard) {
    names[shard] = fmt::format("shard-{:06}.tar", shard);
    ShardPacker packer(index, options, how, packing.partial(names[shard]));
    std::vector<std::uint8_t> buffer;
    for (auto place = shard * samples / shards; place < (shard + 1) * samples / shards;
         ++place, ++progress.done) {
      check_cancelled();
      const SampleId id = options.sampling.shuffle ? shuffle[place] : place;
      try {
        packer.add(id, reader.read(id, buffer));
      } catch (const BadFile& error) {
        if (!options.faults.skip_bad_files) {
          throw BadFile(
              fmt::format("cannot pack {}: {}. Replace it, or leave it out with --skip-bad-files",
                          index.path(id), error.what()));
        }
        packer.packed.bad_files.emplace_back(index.path(id), error.what());
      }
    }
    lines[shard + 1] = packer.finish(names[shard]);
    parts[shard] = std::move(packer.packed);
  });

  Packed all{.shards = shards};
  for (const Packed& part : parts) {
    all.samples += part.samples;
    all.shrunk += part.shrunk;
    all.bytes += part.bytes;
    all.bad_files.insert(all.bad_files.end(), part.bad_files.begin(), part.bad_files.end());
  }
  std::ranges::sort(all.bad_files);
  if (all.samples == 0) {
    throw BadFile(fmt::format("no file could be packed; for example {}: {}",
                              all.bad_files.front().first, all.bad_files.front().second));
  }
  lines.front() = pack_line(index, names);
  write_index(packing.partial(kPackIndexName), lines);
  names.emplace_back(kPackIndexName);
  packing.finish(names);
  return all;
}

}  // namespace feedrate
