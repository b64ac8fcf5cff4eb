#pragma once

#include <filesystem>
#include <string>

// Where feedrate keeps things, by the XDG conventions.
namespace feedrate {

/// store.db in the user's data folder.
std::filesystem::path own_store_path();
/// $FEEDRATE_DB, or else that.
std::string default_store();

std::filesystem::path log_folder();

/// Generated photos in the user's cache folder, written on first use.
std::filesystem::path demo_data();

}  // namespace feedrate
