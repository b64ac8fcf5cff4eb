#pragma once

#include <filesystem>

// Where feedrate keeps things, by the XDG conventions.
namespace feedrate {

/// $FEEDRATE_DB, or store.db in the user's data folder.
std::filesystem::path default_store_path();

std::filesystem::path log_folder();

/// Generated photos in the user's cache folder, written on first use.
std::filesystem::path demo_data();

}  // namespace feedrate
