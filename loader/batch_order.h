#pragma once

#include <cstdint>
#include <vector>

#include "loader/options.h"
#include "loader/source/sample_index.h"

namespace feedrate {

/// A place in the endless stream of batches.
struct Position {
  std::uint64_t epoch = 0;
  std::uint64_t batch = 0;

  bool operator==(const Position&) const = default;
};

/// Which samples each batch holds: a function of the seed and the position alone.
class BatchOrder {
 public:
  /// Throws std::invalid_argument if an epoch would have no batch.
  BatchOrder(SampleId samples, int batch_size, Sampling sampling);

  std::uint64_t batches_per_epoch() const { return batches_; }
  Position after(Position position) const;
  std::vector<SampleId> samples(Position position) const;

 private:
  SampleId samples_;
  std::uint64_t batch_size_;
  Sampling sampling_;
  std::uint64_t batches_;
};

}  // namespace feedrate
