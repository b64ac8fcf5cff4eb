#include "loader/workers/ring.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <vector>

namespace feedrate {
namespace {

constexpr std::size_t kPageBytes = 4096;

}  // namespace

struct Ring::State {
  State(int slots, std::size_t bytes, const RingAllocator& allocate)
      : slot_bytes((bytes + kPageBytes - 1) / kPageBytes * kPageBytes),
        memory(allocate(slots * slot_bytes)),
        taken(slots) {}

  std::size_t slot_bytes;
  SharedMemory memory;
  std::vector<std::atomic<bool>> taken;
};

SharedMemory new_ring_memory(std::size_t bytes) { return {"feedrate-ring", bytes}; }

Ring::Ring(int slots, std::size_t slot_bytes, const RingAllocator& allocate)
    : state_(std::make_shared<State>(slots, slot_bytes, allocate)) {}

std::shared_ptr<std::uint8_t> Ring::take() {
  for (std::size_t slot = 0; slot < state_->taken.size(); ++slot) {
    if (!state_->taken[slot].exchange(true)) {
      return {state_->memory.data() + slot * state_->slot_bytes,
              [state = state_, slot](std::uint8_t* /*data*/) { state->taken[slot] = false; }};
    }
  }
  throw std::logic_error("the ring has no free slot");
}

int Ring::free_slots() const {
  return static_cast<int>(
      std::ranges::count_if(state_->taken, [](const auto& taken) { return !taken; }));
}

const SharedMemory& Ring::memory() const { return state_->memory; }

}  // namespace feedrate
