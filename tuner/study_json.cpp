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
                     budget_seconds, job_epochs, spent_seconds, result, warm_start, notes)
FEEDRATE_DEFINE_JSON(Conversion, format, seconds, bytes)
FEEDRATE_DEFINE_JSON(Entrant, name, title, version, torch, conversion, differences, study, ratio,
                     cpu_seconds, memory_bytes, first_batch_seconds)

std::string question_of(const Study& study) {
  Json ranges;
  for (const Parameter& parameter : study.space) {
    ranges[parameter.name] = parameter.values;
  }
  return fingerprint_of({{"ranges", ranges}, {"baseline", study.baseline}});
}

}  // namespace feedrate
