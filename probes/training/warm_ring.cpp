#include "probes/training/warm_ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <vector>

namespace feedrate {

SharedMemory WarmRing::lend(std::size_t bytes, std::size_t warm_bytes) {
  if (!memory_) {
    memory_ = Descriptor(memfd_create("feedrate-ring", MFD_CLOEXEC));
  }
  bytes_ = std::max(bytes_, bytes);
  if (ftruncate(memory_.get(), static_cast<off_t>(bytes_)) != 0) {
    throw_errno("make the ring's memory");
  }
  // Writing allocates without a fault for each page.
  const std::vector<char> zeros(1 << 18);
  while (warm_bytes_ < warm_bytes) {
    const ssize_t written =
        pwrite(memory_.get(), zeros.data(), zeros.size(), static_cast<off_t>(warm_bytes_));
    if (written <= 0) {
      throw std::bad_alloc();
    }
    warm_bytes_ += written;
  }
  return SharedMemory(Descriptor(fcntl(memory_.get(), F_DUPFD_CLOEXEC, 0)), bytes);
}

}  // namespace feedrate
