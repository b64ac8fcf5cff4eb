#pragma once

#include <cstdint>
#include <filesystem>

#include "loader/decode/image.h"

namespace feedrate {

/// Smooth colours under a fine grain, which costs about as much to decode as a photo does.
Image generated_photo(Size size, std::uint64_t seed);

/// Writes `count` JPEGs of about `size`, spread over `classes` class folders.
void write_generated_photos(const std::filesystem::path& folder, int count, int classes, Size size);

}  // namespace feedrate
