#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "loader/system/shared_memory.h"

namespace feedrate {

/// Slots beyond those in flight: a loop holds one batch while it asks for the next.
constexpr int kLentSlots = 2;

/// Gives the shared memory for a ring.
using RingAllocator = std::function<SharedMemory(std::size_t bytes)>;

SharedMemory new_ring_memory(std::size_t bytes);

/// The slots of shared memory that batches are written into. A slot is in use while a pointer to
/// it exists. Pointers may be dropped on any thread, and may outlive the ring.
class Ring {
 public:
  Ring(int slots, std::size_t slot_bytes, const RingAllocator& allocate);

  /// A slot must be free.
  std::shared_ptr<std::uint8_t> take();
  int free_slots() const;
  const SharedMemory& memory() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace feedrate
