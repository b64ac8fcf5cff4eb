#include "loader/batch_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "loader/source/shuffle.h"

namespace feedrate {

BatchOrder::BatchOrder(SampleId samples, int batch_size, Sampling sampling)
    : samples_(samples),
      batch_size_(batch_size),
      sampling_(sampling),
      batches_((samples + (sampling.drop_last ? 0 : batch_size_ - 1)) / batch_size_) {
  if (batches_ == 0) {
    throw std::invalid_argument(
        fmt::format("{} samples do not fill a batch of {}, so drop_last would drop them all; use a "
                    "smaller batch",
                    samples, batch_size));
  }
}

Position BatchOrder::after(Position position) const {
  return ++position.batch < batches_ ? position : Position{.epoch = position.epoch + 1};
}

std::vector<SampleId> BatchOrder::samples(Position position) const {
  const std::uint64_t first = position.batch * batch_size_;
  std::vector<SampleId> samples(std::min(batch_size_, samples_ - first));
  std::iota(samples.begin(), samples.end(), static_cast<SampleId>(first));
  if (sampling_.shuffle) {
    const Shuffle shuffle(samples_, sampling_.seed, position.epoch);
    for (SampleId& sample : samples) {
      sample = shuffle[sample];
    }
  }
  return samples;
}

}  // namespace feedrate
