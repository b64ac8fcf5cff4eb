#include "loader/source/generated_photos.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

#include "loader/decode/jpeg_writer.h"
#include "loader/random.h"
#include "loader/system/descriptor.h"

namespace feedrate {
namespace {

// A sine wave for each channel, interleaved as pixels are.
std::vector<int> waves(int length, Random& random) {
  std::vector<int> levels(static_cast<std::size_t>(length) * kChannels);
  for (std::size_t channel = 0; channel < kChannels; ++channel) {
    const double phase = random.uniform(0, 7);
    const double turn = random.uniform(2, 20) / length;
    for (int i = 0; i < length; ++i) {
      levels[i * std::size_t{kChannels} + channel] =
          static_cast<int>(64 + 50 * std::sin(phase + turn * i));
    }
  }
  return levels;
}

}  // namespace

Image generated_photo(Size size, std::uint64_t seed) {
  Random random(Purpose::kGeneration, {seed});
  const auto across = waves(size.width, random);
  const auto down = waves(size.height, random);
  Image image;
  image.reset(size);
  std::uint8_t* level = image.data();
  for (std::size_t y = 0; y < down.size(); y += kChannels) {
    for (std::size_t x = 0; x < across.size(); x += kChannels) {
      const int grain = random.below(64) - 32;
      for (std::size_t channel = 0; channel < kChannels; ++channel) {
        *level++ = std::clamp(across[x + channel] + down[y + channel] + grain, 0, 255);
      }
    }
  }
  return image;
}

void write_generated_photos(const std::filesystem::path& folder, int count, int classes,
                            Size size) {
  for (int i = 0; i < count; ++i) {
    Random random(Purpose::kGeneration, {static_cast<std::uint64_t>(i), 1});
    const auto near = [&](int side) {
      return static_cast<int>(std::ceil(side * random.uniform(0.8, 1.2)));
    };
    const auto bytes =
        encode_jpeg(generated_photo({.width = near(size.width), .height = near(size.height)}, i));
    const auto path = folder / fmt::format("class{}/{:05}.jpg", i % classes, i);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file(path, std::ios::binary);
    if (!file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush()) {
      throw_errno("write " + path.string());
    }
  }
}

}  // namespace feedrate
