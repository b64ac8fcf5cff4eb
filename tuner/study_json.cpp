#include "tuner/study_json.h"

namespace feedrate {

FEEDRATE_DEFINE_JSON(Parameter, name, values)
FEEDRATE_DEFINE_JSON(Trial, phase, config, outcome, spent_seconds)
FEEDRATE_DEFINE_JSON(Figure, config, samples_per_second, interval, failure, probes)
FEEDRATE_DEFINE_JSON(Gain, ratio, interval, significant)
FEEDRATE_DEFINE_JSON(Belief, config, samples_per_second, interval)
FEEDRATE_DEFINE_JSON(Curve, name, points)
FEEDRATE_DEFINE_JSON(Landscape, curves, map, by_batch_size)
FEEDRATE_DEFINE_JSON(DecodedResult, offer, first_epoch, later_epochs, recommended)
FEEDRATE_DEFINE_JSON(Result, tuned, baseline, zero_workers, ceiling, gain, decoded, typical,
                     baseline_time, bottleneck, landscape, stopped)
FEEDRATE_DEFINE_JSON(Study, uid, status, started, machine, workload, command_line, space, baseline,
                     budget_seconds, job_epochs, spent_seconds, result, warm_start, notes, process,
                     ranks, resumed_from)
FEEDRATE_DEFINE_JSON(Conversion, format, seconds, bytes)
FEEDRATE_DEFINE_JSON(Entrant, name, title, version, torch, conversion, differences, study, ratio,
                     cpu_seconds, memory_bytes, first_batch_seconds)

void to_json(Json& json, const MachineSummary& record) {
  json = record.machine;
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_PUT_FIELD, hosts, studies, last_started))
}

void from_json(const Json& json, MachineSummary& record) {
  record.machine = json;
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FEEDRATE_GET_FIELD, hosts, studies, last_started))
}

Json whole_json(const Study& study) {
  Json json = study;
  put_field(json, "study", study.id);
  put_field(json, "trials", study.trials);
  return json;
}

Study study_in(const Json& whole) {
  Study study = whole;
  get_field(whole, "study", study.id);
  get_field(whole, "trials", study.trials);
  return study;
}

std::string question_of(const Study& study) {
  Json ranges;
  for (const Parameter& parameter : study.space) {
    ranges[parameter.name] = parameter.values;
  }
  return fingerprint_of({{"ranges", ranges}, {"baseline", study.baseline}});
}

}  // namespace feedrate
