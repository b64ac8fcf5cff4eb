#include "cli/options.h"

#include <cmath>
#include <regex>

#include "loader/text.h"
#include "probes/records/target.h"
#include "reports/units.h"

namespace feedrate {
namespace {

// CLI11's own sizes refuse 1.5G.
void add_size(CLI::App& command, const char* name, std::optional<std::uint64_t>& bytes,
              const char* help) {
  add_value(command, name, bytes, "SIZE", help)->transform([](const std::string& text) {
    std::smatch parts;
    const std::string lower = lower_case(text.substr(0, 40));
    if (!std::regex_match(lower, parts, std::regex(R"(0|(\d{1,6}(?:\.\d+)?) ?([kmgt])(?:i?b)?)"))) {
      throw CLI::ValidationError("expected a size such as 500M or 1.5G, not '" + text + "'");
    }
    const double count =
        parts[1].matched ? std::stod(parts[1]) * std::pow(1024, std::string(" kmgt").find(parts[2]))
                         : 0;
    return std::to_string(static_cast<std::uint64_t>(count));
  });
}

}  // namespace

// CLI11's own range check lets NaN through, and prints its bounds at full length.
CLI::Validator between(double low, double high) {
  return {[=](const std::string& text) {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            const bool fine = !text.empty() && *end == '\0' && value >= low && value <= high;
            return fine ? ""
                        : "expected a number from " + amount_text(low) + " to " +
                              amount_text(high) + ", not '" + text + "'";
          },
          ""};
}

void add_duration(CLI::App& app, const char* name, std::optional<double>& seconds, double least,
                  const char* help) {
  const std::map<std::string, double> units{{"ms", 0.001}, {"s", 1},    {"sec", 1},
                                            {"m", 60},     {"min", 60}, {"h", 3600}};
  app.add_option(name, seconds, help)
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(between(least, kMaxSeconds))
      ->type_name("TIME");
}

void add_settings(CLI::App& app, SettingFlags& settings, bool ranges) {
  const auto add = [&](const char* flag, const char* name, const std::string& help,
                       const char* searched, const char* fixed) {
    app.add_option(flag, settings[name], help + " [" + (ranges ? searched : fixed) + "]")
        ->type_name(ranges ? "VALUES" : "VALUE")
        ->group(ranges ? "Settings (one value, a list such as 2,4,8, or a range such as 0..16)"
                       : "Settings");
  };
  add("--workers", kWorkers, "Worker processes", "0 to four a core", "one a core");
  add("--batch-size", kBatchSize, "Samples a batch", "16..512, doubling", "64");
  add("--prefetch", kPrefetch, "Batches in flight, in total", "1..16", "2");
  add("--pin-memory", kPinMemory, "Page-lock batches for the GPU", "false,true", "false");
  add("--reads", kReads, "Requests in flight, for remote data", "4 to 512, doubling", "32");
}

void add_switch(CLI::App& command, const char* name, bool& value, const char* help) {
  command.add_flag(name, value, help)->group("Workload");
}

void add_data(CLI::App& command, WorkloadFlags& flags) {
  command.add_option("DATA", flags.data,
                     "Class folders, .tar shards, a manifest or COCO's .json; a path or a URL");
  add_value(command, "--images", flags.images, "DIR", "Where a manifest's or COCO's images are");
  add_value(command, "--classes", flags.classes, "A,B",
            "The classes to read, in label order [all, sorted]")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_value(command, "--where", flags.where, "TEST",
            "Only rows for which this holds, such as 'score>=0.3'")
      ->allow_extra_args(false);
  add_value(command, "--subset", flags.subset, "RANGES", "Only these samples, such as 0..999,2000");
  add_size(command, "--disk-cache", flags.disk_cache,
           "Keep remote data in a disk cache of this size");
  add_switch(command, "--apply-exif", flags.apply_exif,
             "Turn images as their EXIF orientation says");
  add_value(command, "--max-pixels", flags.max_pixels, "N", "Refuse larger images [178956970]")
      ->check(between(1, 1e12));
}

void add_workload(CLI::App& command, WorkloadFlags& flags) {
  add_data(command, flags);
  command.add_flag("--demo", flags.demo, "Use generated photos")->excludes("DATA");
  add_value(command, "--transform", flags.transform, "NAME",
            "train, eval, none, or a JSON list of transforms [train]");
  add_value(command, "--size", flags.size, "N",
            "The side of the images that train and eval make [224]");
  add_value(command, "--dtype", flags.dtype, "NAME",
            "float32, float16, bfloat16 or uint8 [float32]");
  add_value(command, "--device", flags.device, "NAME", "auto, cpu, cuda or cuda:N [auto]");
  add_value(command, "--model", flags.model, "NAME",
            "Train resnet18, resnet50 or small on the batches");
  add_value(command, "--step-ms", flags.step_ms, "MS",
            "Or sleep this long a batch, as a wait for a GPU does")
      ->excludes("--model");
  add_value(command, "--seed", flags.seed, "N", "Of the order and the augmentations [0]")
      ->check(between(0, 1e19));
  add_switch(command, "--channels-last", flags.channels_last, "Lay tensors out as NHWC");
  add_switch(command, "--no-shuffle", flags.no_shuffle, "Keep the files' order");
  add_switch(command, "--block-order", flags.block_order,
             "Shuffle so that remote shards need fewer requests");
  add_switch(command, "--drop-last", flags.drop_last, "Drop each epoch's partial batch");
  add_size(command, "--decoded-cache", flags.decoded_cache,
           "Keep decoded images in this much memory");
  add_switch(command, "--skip-bad-files", flags.skip_bad_files,
             "Let another sample stand in for a bad file");
  add_value(command, "--sample-timeout", flags.sample_timeout, "SECONDS",
            "Replace a worker that spends this long on a sample [60]")
      ->check(between(0.01, 1e6));
}

}  // namespace feedrate
