#pragma once

#include <optional>

#include "loader/source/sample_index.h"

namespace feedrate {

/// Of a few files picked by `seed`, the share that is in the page cache. Absent where the file
/// system will not tell.
std::optional<double> cached_fraction(const SampleIndex& index, std::uint64_t seed);

/// Reads samples into the page cache for at most about `seconds`. If that is too short for all,
/// returns an index of those that were read, repeated to make long epochs.
std::optional<SampleIndex> warm_samples(const SampleIndex& index, double seconds);

}  // namespace feedrate
