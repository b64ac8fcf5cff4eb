#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "loader/options.h"

// Reading throws std::invalid_argument, naming the field.
namespace feedrate {

DataType parse_data_type(const std::string& name);
void to_json(nlohmann::json& json, const DataType& type);
void from_json(const nlohmann::json& json, DataType& type);

void to_json(nlohmann::json& json, const Settings& settings);
void from_json(const nlohmann::json& json, Settings& settings);

/// Everything but the settings, which a config keeps apart.
void to_json(nlohmann::json& json, const LoaderOptions& options);
void from_json(const nlohmann::json& json, LoaderOptions& options);

/// A feedrate.json: "config" holds the settings, and "workload"."loader" the other options.
class ConfigFile {
 public:
  explicit ConfigFile(const std::filesystem::path& file);

  /// A relative data path is taken from the file's folder.
  const LoaderOptions& options() const { return options_; }
  const nlohmann::json& workload() const { return document_.at("workload"); }

 private:
  void read(const std::filesystem::path& file);

  nlohmann::json document_;
  LoaderOptions options_;
};

}  // namespace feedrate
