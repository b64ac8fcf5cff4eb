#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "loader/transform/transforms.h"

// A transform is written as {"op": "center_crop", "size": 224}. A size is one number or
// [height, width]. Reading throws std::invalid_argument.
namespace feedrate {

void to_json(nlohmann::json& json, const Size& size);
void from_json(const nlohmann::json& json, Size& size);

void to_json(nlohmann::json& json, const Transform& transform);
void from_json(const nlohmann::json& json, Transform& transform);

/// A preset's name, made for `size`, or a JSON list.
Transforms parse_transforms(const std::string& text, int size);

/// A preset with a size, by name.
struct Preset {
  std::string name;
  int size;
};

/// The preset that `transforms` equal, if "train" or "eval" does at some size.
std::optional<Preset> preset_of(const Transforms& transforms);

}  // namespace feedrate
