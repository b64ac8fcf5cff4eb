#pragma once

#include <cstdint>
#include <memory>

#include "loader/system/shared_memory.h"

namespace feedrate {

/// Slots beyond those in flight: a loop holds one batch while it asks for the next.
constexpr int kLentSlots = 2;

/// The slots of shared memory that batches are written into. A slot is in use while a pointer to
/// it exists. Pointers may be dropped on any thread, and may outlive the ring.
class Ring {
 public:
  Ring(int slots, std::size_t slot_bytes);

  /// A slot must be free.
  std::shared_ptr<std::uint8_t> take();
  int free_slots() const;
  const SharedMemory& memory() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace feedrate
