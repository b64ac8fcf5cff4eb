#include "cli/flags.h"

#include <fmt/format.h>

#include <regex>
#include <stdexcept>

#include "loader/options_json.h"
#include "loader/storage/location.h"
#include "loader/transform/transforms_json.h"
#include "service/paths.h"

namespace feedrate {
namespace {

std::string in_booleans(std::string text) {
  text = std::regex_replace(text, std::regex(R"(\b(true|yes|on|1)\b)", std::regex::icase), "true");
  return std::regex_replace(text, std::regex(R"(\b(false|no|off|0)\b)", std::regex::icase),
                            "false");
}

// --size alone keeps a preset, and is not guessed into a list of the user's own.
Transforms transforms_of(const WorkloadFlags& flags, const Transforms& before) {
  const auto preset = preset_of(before);
  if (flags.transform) {
    Transforms chosen =
        parse_transforms(*flags.transform, flags.size.value_or(preset ? preset->size : 224));
    if (flags.size && !chosen.empty() && !preset_of(chosen)) {
      throw std::invalid_argument(
          "--size does not apply to a list of transforms; give the size in the list");
    }
    return chosen;
  }
  if (!flags.size) {
    return before;
  }
  if (!preset) {
    throw std::invalid_argument(
        "--size applies to the train and eval transforms only; give --transform too");
  }
  return transform_preset(preset->name, *flags.size);
}

}  // namespace

std::optional<std::string> data_of(const WorkloadFlags& flags) {
  if (flags.data && flags.data->empty()) {
    throw std::invalid_argument("the data's name is empty");
  }
  if (!flags.demo && !flags.data) {
    return std::nullopt;
  }
  return canonical_location(flags.demo ? demo_data().string() : *flags.data);
}

Job with_flags(Job job, const WorkloadFlags& flags) {
  LoaderOptions& loader = job.loader;
  loader.data = data_of(flags).value_or(loader.data);
  loader.classes = flags.classes.empty() ? loader.classes : flags.classes;
  loader.images = flags.images ? canonical_location(*flags.images) : loader.images.string();
  loader.view.where = flags.where.empty() ? loader.view.where : flags.where;
  loader.view.subset = flags.subset.value_or(loader.view.subset);
  loader.caches.disk_bytes = flags.disk_cache.value_or(loader.caches.disk_bytes);
  loader.caches.decoded_bytes = flags.decoded_cache.value_or(loader.caches.decoded_bytes);
  loader.sampling.block_order |= flags.block_order;
  loader.transforms = transforms_of(flags, loader.transforms);
  loader.sampling.shuffle = loader.sampling.shuffle && !flags.no_shuffle;
  loader.sampling.drop_last |= flags.drop_last;
  loader.sampling.seed = flags.seed.value_or(loader.sampling.seed);
  loader.output.dtype = flags.dtype ? parse_data_type(*flags.dtype) : loader.output.dtype;
  loader.output.channels_last |= flags.channels_last;
  loader.output.device = flags.device.value_or(loader.output.device);
  loader.decoding.apply_exif |= flags.apply_exif;
  loader.decoding.max_pixels = flags.max_pixels.value_or(loader.decoding.max_pixels);
  loader.faults.skip_bad_files |= flags.skip_bad_files;
  loader.faults.sample_timeout_seconds =
      flags.sample_timeout.value_or(loader.faults.sample_timeout_seconds);
  if (flags.model || flags.step_ms) {
    job.step = {.model = flags.model, .step_ms = flags.step_ms};
  }
  return job;
}

Space space_of(const SettingFlags& settings, const std::vector<std::string>& params) {
  Space space;
  for (const auto& [name, text] : settings) {
    if (text) {
      space.push_back(parse_parameter(name, name == kPinMemory ? in_booleans(*text) : *text));
    }
  }
  for (const auto& param : params) {
    const auto equals = param.find('=');
    if (equals == std::string::npos) {
      throw std::invalid_argument(
          fmt::format("--param takes NAME=VALUES, such as workers=0..16, not '{}'", param));
    }
    space.push_back(parse_parameter(param.substr(0, equals), param.substr(equals + 1)));
  }
  return space;
}

TuneOptions tune_options_of(const Arguments& arguments, double usual_budget_seconds) {
  const TuneFlags& flags = arguments.tune;
  return {.space = space_of(arguments.settings, flags.params),
          .baseline = parse_config(flags.baseline.value_or("")),
          .budget_seconds = flags.budget.value_or(usual_budget_seconds),
          .job_epochs = flags.job_epochs,
          .force = flags.force,
          .key = arguments.key,
          .probe_timeout_seconds = flags.probe_timeout,
          .store = arguments.db,
          .log = flags.log,
          .command_line = arguments.command_line};
}

}  // namespace feedrate
