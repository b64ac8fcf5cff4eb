#include "probes/records/json.h"

#include <fmt/format.h>
#include <xxhash.h>

void nlohmann::adl_serializer<feedrate::Value>::to_json(nlohmann::json& out,
                                                        const feedrate::Value& value) {
  std::visit([&](const auto& held) { out = held; }, value);
}

void nlohmann::adl_serializer<feedrate::Value>::from_json(const nlohmann::json& in,
                                                          feedrate::Value& value) {
  if (in.is_boolean()) {
    value = in.get<bool>();
  } else if (in.is_number_integer()) {
    value = in.get<std::int64_t>();
  } else if (in.is_number()) {
    value = in.get<double>();
  } else {
    value = in.get<std::string>();
  }
}

namespace feedrate {

std::string to_line(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string fingerprint_of(const Json& json) {
  const std::string text = to_line(json);
  return fmt::format("{:012x}", XXH64(text.data(), text.size(), 0) >> 16);
}

FEEDRATE_DEFINE_JSON(Gpu, model, memory_gib)
FEEDRATE_DEFINE_JSON(Machine, fingerprint, host, cpu_model, usable_cores, allowed_cpus, cpu_quota,
                     memory_gib, gpus)
FEEDRATE_DEFINE_JSON(DecodedOffer, bytes, share, sample_bytes, ranks, in_use)
FEEDRATE_DEFINE_JSON(Request, params, seconds, limit_seconds, give_up_below, wanted_error, epochs,
                     replay, decoded, first_epoch)
FEEDRATE_DEFINE_JSON(TimeUse, waiting_fraction, transfer_fraction, step_fraction, read_seconds,
                     decode_seconds, transform_seconds)
FEEDRATE_DEFINE_JSON(Usage, cpu_cores, worker_cpu_cores, worker_memory_bytes, foreign_cpu_cores,
                     throttled_fraction, memory_bytes, device_memory_bytes, device_free_fraction,
                     gpu_utilization)
FEEDRATE_DEFINE_JSON(RankLayout, count, nodes, sharing_cores, fingerprint)
FEEDRATE_DEFINE_JSON(RankRate, host, samples_per_second, waiting_fraction, memory_bytes)
FEEDRATE_DEFINE_JSON(Measurement, samples, seconds, relative_error, blocks, estimate,
                     startup_seconds, epoch_stall_seconds, restart_seconds, cached_fraction, time,
                     usage, bad_files, by_rank)

// The details stand beside the other fields.
void to_json(Json& json, const Workload& record) {
  json = Json::parse(record.details);
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_PUT_FIELD, fingerprint, target, name, subject,
                                           epoch_samples, key))
}

void from_json(const Json& json, Workload& record) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_GET_FIELD, fingerprint, target, name, subject,
                                           epoch_samples, key))
  Json details = json;
  for (const char* name : {"fingerprint", "target", "name", "subject", "epoch_samples", "key"}) {
    details.erase(name);
  }
  record.details = to_line(details);
}

void to_json(Json& json, const Outcome& record) {
  if (const auto* failure = std::get_if<Failure>(&record)) {
    json = {{"error", to_text(failure->kind)}, {"message", failure->message}};
    put_field(json, "seconds", failure->seconds);
  } else {
    json = std::get<Measurement>(record);
  }
}

void from_json(const Json& json, Outcome& record) {
  std::optional<std::string> error;
  get_field(json, "error", error);
  if (!error) {
    record = json.get<Measurement>();
    return;
  }
  Failure failure{.kind = failure_kind(*error), .message = *error};
  get_field(json, "message", failure.message);
  get_field(json, "seconds", failure.seconds);
  record = std::move(failure);
}

}  // namespace feedrate
