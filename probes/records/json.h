#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "probes/records/machine.h"
#include "probes/records/target.h"
#include "probes/records/workload.h"

template <>
struct nlohmann::adl_serializer<feedrate::Value> {  // NOLINT(readability-identifier-naming)
  static void to_json(nlohmann::json& out, const feedrate::Value& value);
  static void from_json(const nlohmann::json& in, feedrate::Value& value);
};

namespace feedrate {

using Json = nlohmann::json;

/// Bytes that are not UTF-8, as in some file names, become replacement characters.
std::string to_line(const Json& json, int indent = -1);

/// Twelve hexadecimal digits that stand for `json`.
std::string fingerprint_of(const Json& json);

template <class T>
void put_field(Json& json, const char* name, const T& value) {
  json[name] = value;
}

template <class T>
void put_field(Json& json, const char* name, const std::optional<T>& value) {
  if (value) {
    json[name] = *value;
  }
}

template <class T>
void get_field(const Json& json, const char* name, T& value) {
  if (const auto field = json.find(name); field != json.end() && !field->is_null()) {
    field->get_to(value);
  }
}

template <class T>
void get_field(const Json& json, const char* name, std::optional<T>& value) {
  if (const auto field = json.find(name); field != json.end() && !field->is_null()) {
    value = field->get<T>();
  }
}

#define FEEDRATE_PUT_FIELD(name) put_field(json, #name, record.name);
#define FEEDRATE_GET_FIELD(name) get_field(json, #name, record.name);

#define FEEDRATE_DECLARE_JSON(Type)             \
  void to_json(Json& json, const Type& record); \
  void from_json(const Json& json, Type& record)  // NOLINT(bugprone-macro-parentheses)

// Empty optionals are left out, missing fields keep their defaults, and others are ignored.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FEEDRATE_DEFINE_JSON(Type, ...)                                        \
  void to_json(Json& json, const Type& record) {                               \
    json = Json::object();                                                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_PUT_FIELD, __VA_ARGS__)) \
  }                                                                            \
  void from_json(const Json& json, Type& record) {                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_GET_FIELD, __VA_ARGS__)) \
  }
// NOLINTEND(bugprone-macro-parentheses)

FEEDRATE_DECLARE_JSON(Gpu);
FEEDRATE_DECLARE_JSON(Machine);
FEEDRATE_DECLARE_JSON(RankLayout);
FEEDRATE_DECLARE_JSON(RankRate);
FEEDRATE_DECLARE_JSON(Workload);
FEEDRATE_DECLARE_JSON(DecodedOffer);
FEEDRATE_DECLARE_JSON(Request);
FEEDRATE_DECLARE_JSON(TimeUse);
FEEDRATE_DECLARE_JSON(Usage);
FEEDRATE_DECLARE_JSON(Measurement);
/// As a target answers: a measurement's fields, or {"error": kind, "message": text}.
FEEDRATE_DECLARE_JSON(Outcome);

}  // namespace feedrate
