#pragma once

#include "loader/system/shared_memory.h"

namespace feedrate {

/// Ring memory that is kept from probe to probe. Allocating a page can cost as much as decoding
/// its pixels. A long job pays that once; a short probe would pay it throughout, and so take large
/// batches and deep prefetch to be slow.
class WarmRing {
 public:
  /// Memory of `bytes`, with pages behind the first `warm_bytes`. Lend to one loader at a time.
  SharedMemory lend(std::size_t bytes, std::size_t warm_bytes);

 private:
  Descriptor memory_;
  std::size_t bytes_ = 0;
  std::size_t warm_bytes_ = 0;
};

}  // namespace feedrate
