#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/records/json.h"
#include "service/open_job.h"

namespace feedrate {

/// The samples that every library reads in a comparison, by their place in the data. They are
/// `most`, or else about 512 MiB, less the bad files, which not every library can step over.
/// Reading them leaves them in the page cache.
std::vector<SampleId> comparison_part(OpenData& data, const LoaderOptions& options,
                                      std::optional<std::uint64_t> most, const Listener& listener);

/// Reads the part, and all that was made of it in `scratch`, into the page cache again. One
/// library's conversion may have pushed another's files out.
void warm(const SampleIndex& part, const std::filesystem::path& scratch);

/// For python/feedrate/_libraries/job.py. It holds the URLs' secrets.
SharedMemory listing_of(const Json& facts, const SampleIndex& index,
                        const std::vector<SampleId>& part);

}  // namespace feedrate
