#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedrate {

/// Throws std::invalid_argument unless each file that is given can be written, is named once, and
/// is neither `store` nor inside `data`.
void check_outputs(const std::vector<std::optional<std::string>>& files,
                   const std::filesystem::path& store, const std::filesystem::path& data = {});

/// The same for a folder to make temporary files in.
void check_scratch(const std::filesystem::path& folder, const std::filesystem::path& data);

/// Replaces the file in one step, so that a full disk or a kill leaves the old one whole.
void write_output(const std::filesystem::path& file, std::string_view text);

}  // namespace feedrate
