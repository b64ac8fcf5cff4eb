#include "probes/targets/decoding_target.h"

#include <mutex>

#include "loader/annotations.h"
#include "loader/index/shuffle.h"
#include "loader/storage/sample_reader.h"
#include "loader/system/clock.h"
#include "loader/system/threads.h"

namespace feedrate {
namespace {

constexpr std::size_t kMostBytes = 256 << 20;
constexpr SampleId kMostFiles = 2500;
constexpr std::uint64_t kEpochs = 8;

}  // namespace

DecodingTarget::DecodingTarget(const SampleIndex& index, const LoaderOptions& options, int threads)
    : decoding_(options.decoding), threads_(threads) {
  const SampleReader reader(index);
  const Shuffle spread(index.size(), 0, 0);
  Decoder decoder(decoding_);
  std::vector<ImageHeader> headers;
  std::vector<std::uint8_t> buffer;
  for (std::size_t bytes = 0;
       bytes < kMostBytes && files_.size() < std::min(index.size(), kMostFiles);) {
    const Bytes file = reader.read(spread[files_.size()], buffer);
    headers.push_back(decoder.open(file));
    files_.emplace_back(file.begin(), file.end());
    bytes += file.size();
  }
  Painter painter({});
  for (std::uint64_t epoch = 0; epoch < kEpochs; ++epoch) {
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const Plan plan = plan_of({spread[file], 0, epoch, headers[file].size}, options);
      crops_.push_back({.file = file, .need = painter.prepare(plan, headers[file].max_shrink)});
    }
  }
}

// Each thread has crops of its own and its own clock, so none waits for another.
Outcome DecodingTarget::probe(const Request& request) {
  std::mutex mutex;
  double rate = 0;
  std::size_t most_done = 0;
  for_each_parallel(threads_, threads_, [&](std::size_t thread) {
    Decoder decoder(decoding_);
    Image image;
    std::size_t done = 0;
    const auto decode = [&] {
      const Crop& crop = crops_[(next_ + thread * crops_.size() / threads_ + done) % crops_.size()];
      decoder.open(files_[crop.file]);
      decoder.decode(crop.need.region, crop.need.shrink, image);
    };
    decode();  // grows the buffers
    const double start = now_seconds();
    double seconds = 0;
    while (seconds < request.seconds) {
      ++done;
      decode();
      seconds = now_seconds() - start;
    }
    const std::scoped_lock lock(mutex);
    rate += static_cast<double>(done) / seconds;
    most_done = std::max(most_done, done);
  });
  next_ += most_done;
  return Measurement{.samples = rate * request.seconds, .seconds = request.seconds};
}

}  // namespace feedrate
