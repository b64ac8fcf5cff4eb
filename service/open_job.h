#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loader/index/sample_index.h"
#include "probes/workload/data_survey.h"
#include "probes/workload/job.h"
#include "service/run_study.h"

namespace feedrate {

struct OpenData {
  std::shared_ptr<const SampleIndex> index;
  DataSurvey survey;
  std::vector<std::string> notes;
};

/// Resolves the job's device and paths, and takes the secrets out of its URLs: from here on, only
/// the index holds them. Throws std::invalid_argument.
OpenData open_job(Job& job, const Machine& machine, const Listener& listener);

}  // namespace feedrate
