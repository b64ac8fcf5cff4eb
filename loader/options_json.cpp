#include "loader/options_json.h"

#include <array>
#include <string_view>

#include "loader/json_fields.h"
#include "loader/json_text.h"
#include "loader/storage/location.h"
#include "loader/storage/read_file.h"
#include "loader/transform/transforms_json.h"

namespace feedrate {
namespace {

constexpr auto kDataTypes =
    std::to_array<std::string_view>({"float32", "float16", "bfloat16", "uint8"});
constexpr int kConfigFormat = 1;
constexpr std::uintmax_t kMaxConfigBytes = 64 << 20;

void settings_fields(auto& settings, auto& field) {
  field("workers", settings.workers);
  field("batch_size", settings.batch_size);
  field("prefetch", settings.prefetch);
  field("pin_memory", settings.pin_memory);
  field.rare("reads", settings.reads);
}

void loader_fields(auto& options, auto& field) {
  field("data", options.data);
  field("classes", options.classes);
  field("transform", options.transforms);
  field("shuffle", options.sampling.shuffle);
  field("drop_last", options.sampling.drop_last);
  field("seed", options.sampling.seed);
  field("dtype", options.output.dtype);
  field("channels_last", options.output.channels_last);
  field("device", options.output.device);
  field("apply_exif", options.decoding.apply_exif);
  field("max_pixels", options.decoding.max_pixels);
  field("skip_bad_files", options.faults.skip_bad_files);
  field("sample_timeout_seconds", options.faults.sample_timeout_seconds);
  field.rare("images", options.images);
  field.rare("where", options.view.where);
  field.rare("subset", options.view.subset);
  field.rare("block_order", options.sampling.block_order);
  field.rare("disk_cache_bytes", options.caches.disk_bytes);
  field.rare("decoded_cache_bytes", options.caches.decoded_bytes);
}

}  // namespace

DataType parse_data_type(const std::string& name) {
  const auto* found = std::ranges::find(kDataTypes, name);
  if (found == kDataTypes.end()) {
    throw std::invalid_argument(
        fmt::format("dtype must be one of {}, not '{}'", fmt::join(kDataTypes, ", "), name));
  }
  return static_cast<DataType>(found - kDataTypes.begin());
}

void to_json(nlohmann::json& json, const DataType& type) {
  json = kDataTypes.at(static_cast<std::size_t>(type));
}

void from_json(const nlohmann::json& json, DataType& type) { type = parse_data_type(json); }

void to_json(nlohmann::json& json, const Settings& settings) {
  FieldWriter writer;
  settings_fields(settings, writer);
  json = std::move(writer.object);
}

void from_json(const nlohmann::json& json, Settings& settings) {
  FieldReader reader(json, "config");
  settings_fields(settings, reader);
  reader.refuse_others();
}

void to_json(nlohmann::json& json, const LoaderOptions& options) {
  FieldWriter writer;
  loader_fields(options, writer);
  json = std::move(writer.object);
}

void from_json(const nlohmann::json& json, LoaderOptions& options) {
  FieldReader reader(json, "workload.loader");
  loader_fields(options, reader);
  reader.refuse_others();
}

ConfigFile::ConfigFile(const std::filesystem::path& file) {
  const auto refuse = [&](const std::exception& error) {
    throw std::invalid_argument(
        fmt::format("cannot use the config {}: {}", file.string(), error.what()));
  };
  try {
    read(file);
  } catch (const std::invalid_argument& error) {
    refuse(error);
  } catch (const nlohmann::json::exception& error) {
    refuse(error);
  }
}

void ConfigFile::read(const std::filesystem::path& file) {
  std::vector<std::uint8_t> buffer;
  const auto bytes = read_file(file, buffer, kMaxConfigBytes);
  document_ =
      nlohmann::json::parse(bytes.begin(), bytes.end(), shallow, true, /*ignore_comments=*/true);
  if (!document_.contains("format") || !document_.contains("config") ||
      !document_.contains("workload")) {
    throw std::invalid_argument(
        "it lacks format, config or workload; `feedrate tune -o FILE` writes one");
  }
  if (document_["format"] != kConfigFormat) {
    throw std::invalid_argument(
        fmt::format("its format is {}, and this feedrate reads format {}; upgrade feedrate",
                    document_["format"].dump(), kConfigFormat));
  }
  if (!workload().contains("loader")) {
    throw std::invalid_argument("its settings were not tuned for the built-in loader");
  }
  workload()["loader"].get_to(options_);
  document_["config"].get_to(options_.settings);
  if (options_.data.empty()) {
    throw std::invalid_argument("workload.loader.data must name the data");
  }
  for (std::filesystem::path* location : {&options_.data, &options_.images}) {
    if (!location->empty() && !is_url(location->string())) {
      *location = file.parent_path() / *location;
    }
  }
  validate(options_);
}

}  // namespace feedrate
