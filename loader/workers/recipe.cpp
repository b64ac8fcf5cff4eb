#include "loader/workers/recipe.h"

#include "loader/options_json.h"
#include "loader/transform/transforms_json.h"

namespace feedrate {

// CBOR, because a path need not be UTF-8.
std::string Recipe::serialize() const {
  std::string text;
  nlohmann::json::to_cbor({{"options", options},
                           {"size", size},
                           {"channels_last", format.channels_last},
                           {"table", nlohmann::json::binary(format.table)}},
                          text);
  return text;
}

Recipe Recipe::parse(std::string_view text) {
  const auto json = nlohmann::json::from_cbor(text);
  return {.options = json.at("options"),
          .size = json.at("size"),
          .format = {.channels_last = json.at("channels_last"),
                     .table = json.at("table").get_binary()}};
}

}  // namespace feedrate
