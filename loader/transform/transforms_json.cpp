#include "loader/transform/transforms_json.h"

#include <array>
#include <string_view>

#include "loader/json_fields.h"

namespace feedrate {
namespace {

constexpr auto kNames =
    std::to_array<std::string_view>({"random_resized_crop", "resize", "center_crop", "random_crop",
                                     "flip", "color_jitter", "cutout", "normalize"});
static_assert(kNames.size() == std::variant_size_v<Transform>);

void fields(RandomResizedCrop& transform, auto& field) {
  field("size", transform.size);
  field("scale", transform.scale);
  field("ratio", transform.ratio);
}

void fields(Resize& transform, auto& field) {
  std::visit([&](auto& size) { field("size", size); }, transform.size);
}

void fields(CenterCrop& transform, auto& field) { field("size", transform.size); }

void fields(RandomCrop& transform, auto& field) {
  field("size", transform.size);
  field("padding", transform.padding);
}

void fields(Flip& transform, auto& field) {
  field("p", transform.p);
  field("vertical", transform.vertical);
}

void fields(ColorJitter& transform, auto& field) {
  field("brightness", transform.brightness);
  field("contrast", transform.contrast);
  field("saturation", transform.saturation);
  field("hue", transform.hue);
}

void fields(Cutout& transform, auto& field) {
  field("p", transform.p);
  field("scale", transform.scale);
  field("ratio", transform.ratio);
}

void fields(Normalize& transform, auto& field) {
  field("mean", transform.mean);
  field("std", transform.std);
}

template <std::size_t kIndex = 0>
Transform named(const std::string& name) {
  if constexpr (kIndex == kNames.size()) {
    throw std::invalid_argument(
        fmt::format("a transform's op must be one of {}, not '{}'", fmt::join(kNames, ", "), name));
  } else {
    return name == kNames[kIndex] ? Transform(std::in_place_index<kIndex>)
                                  : named<kIndex + 1>(name);
  }
}

}  // namespace

void to_json(nlohmann::json& json, const Size& size) { json = {size.height, size.width}; }

void from_json(const nlohmann::json& json, Size& size) {
  const nlohmann::json sides = json.is_array() ? json : nlohmann::json{json, json};
  const auto is_side = [](const nlohmann::json& side) {
    return side.is_number_integer() && side > 0 && side < 1 << 30;
  };
  if (sides.size() != 2 || !std::ranges::all_of(sides, is_side)) {
    throw std::invalid_argument("a size must be a positive whole number or [height, width], not " +
                                json.dump());
  }
  size = {.width = sides[1], .height = sides[0]};
}

void to_json(nlohmann::json& json, const Transform& transform) {
  FieldWriter writer;
  writer("op", kNames[transform.index()]);
  std::visit([&](auto copy) { fields(copy, writer); }, transform);
  json = std::move(writer.object);
}

void from_json(const nlohmann::json& json, Transform& transform) {
  FieldReader reader(json, "a transform");
  std::string name;
  reader("op", name);
  transform = named(name);
  if (auto* resize = std::get_if<Resize>(&transform);
      resize && json.contains("size") && json["size"].is_array()) {
    resize->size = Size{};
  }
  std::visit([&](auto& step) { fields(step, reader); }, transform);
  reader.refuse_others();
}

Transforms parse_transforms(const std::string& text, int size) {
  if (text.find_first_of("[{") == std::string::npos) {
    return transform_preset(text, size);
  }
  try {
    return nlohmann::json::parse(text).get<Transforms>();
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(fmt::format(
        R"(transforms must be a JSON list such as [{{"op": "resize", "size": 256}}]: {})",
        error.what()));
  }
}

std::optional<Preset> preset_of(const Transforms& transforms) {
  for (const Transform& transform : transforms) {
    std::optional<Preset> guess;
    if (const auto* random = std::get_if<RandomResizedCrop>(&transform)) {
      guess = {.name = "train", .size = random->size.width};
    } else if (const auto* centre = std::get_if<CenterCrop>(&transform)) {
      guess = {.name = "eval", .size = centre->size.width};
    }
    if (guess &&
        nlohmann::json(transform_preset(guess->name, guess->size)) == nlohmann::json(transforms)) {
      return guess;
    }
  }
  return std::nullopt;
}

}  // namespace feedrate
