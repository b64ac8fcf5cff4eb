#pragma once

#include <cstdint>
#include <vector>

#include "loader/decode/image.h"
#include "loader/transform/filter.h"
#include "loader/transform/plan.h"

namespace feedrate {

/// How pixels lie in a batch.
struct PixelFormat {
  bool channels_last = false;
  /// For elements wider than a byte: the element for each of 256 levels, a channel at a time.
  std::vector<std::uint8_t> table;

  std::size_t element_bytes() const {
    return table.empty() ? 1 : table.size() / (std::size_t{kChannels} * 256);
  }
  std::size_t bytes(Size size) const { return size.pixels() * kChannels * element_bytes(); }
};

/// What an image is decoded at for this plan: 1 over this.
int shrink_for(const Plan& plan, int max_shrink);

/// Carries out plans. It keeps its memory between images, and is not thread-safe.
class Painter {
 public:
  explicit Painter(PixelFormat format) : format_(std::move(format)) {}

  /// As little of an image as a plan needs; see Codec::decode.
  struct Need {
    Rect region;
    int shrink;
  };

  /// The caller then puts at least that into source().
  Need prepare(const Plan& plan, int max_shrink);
  Image& source() { return current_; }

  /// Runs the same plan on the source.
  void paint(const Plan& plan, std::uint8_t* out);

 private:
  Rect aim(const Warp& warp, int shrink);
  void run(const Warp& warp, bool planar, std::uint8_t* out);
  void finish(const Warp& warp, std::uint8_t* out);

  PixelFormat format_;
  bool copies_ = false;
  Filter x_;
  Filter y_;
  Image current_;
  Image next_;
  std::vector<std::uint8_t> scratch_;
};

}  // namespace feedrate
