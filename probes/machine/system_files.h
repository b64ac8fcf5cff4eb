#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Reading /proc and /sys, where any file may be missing.
namespace feedrate {

std::vector<std::string> lines_of(const std::filesystem::path& file);

/// The number that the file starts with.
std::optional<double> number_of(const std::filesystem::path& file);

/// What follows `key` on its line, in a file of "key value" or "key: value" lines.
std::optional<std::string> text_after(const std::filesystem::path& file, const std::string& key);
std::optional<double> number_after(const std::filesystem::path& file, const std::string& key);

/// Its number, then when it began, since numbers are used again. Empty if it has ended.
std::string process_name(int pid);

}  // namespace feedrate
