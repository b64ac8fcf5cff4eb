#pragma once

#include <cstdint>
#include <memory>

#include "probes/records/machine.h"
#include "probes/records/target.h"
#include "probes/records/workload.h"
#include "probes/targets/conversation.h"
#include "probes/workload/data_survey.h"
#include "probes/workload/job.h"

namespace feedrate {

/// The descriptors that feedrate-probe is started with, beyond the standard three.
enum ProbeDescriptor : std::uint8_t { kProbeIndexFd = 3, kProbeJobFd, kProbeFirstUnusedFd };

/// The built-in loader, run in feedrate-probe so that a crash ends one trial and no more.
class LoaderTarget final : public Target {
 public:
  /// `in_process`, if given, makes the probes instead.
  LoaderTarget(const Job& job, std::shared_ptr<const SampleIndex> index, DataSurvey survey, Log log,
               Patience patience, std::unique_ptr<Target> in_process = {});

  Outcome probe(const Request& request) override;
  std::optional<std::string> misfit(const Config& config) const override;
  bool can_replay() const override { return job_.step.any(); }
  void share_memory(int ranks) override { sharing_ranks_ = ranks; }

  std::optional<DecodedOffer> decoded_offer(const Config& config) const override;

  /// Makes probes stand for a job's later epochs, in which a decoded cache is full. `samples` are
  /// the whole data's, and `resident_bytes` what it needs of the page cache.
  void expect_many_epochs(SampleId samples, double resident_bytes, int ranks);

  /// Of the loader's processes and ring, without a model's.
  double predicted_bytes(const Settings& settings) const;
  double allowed_bytes() const { return allowed_bytes_; }

 private:
  struct LongJob {
    double samples;
    double resident_bytes;
    int ranks;
  };

  std::optional<LongJob> long_job_;
  Job job_;
  std::shared_ptr<const SampleIndex> index_;
  DataSurvey survey_;
  double allowed_bytes_;
  int sharing_ranks_ = 1;
  SharedMemory job_text_;
  Conversation conversation_;
  std::unique_ptr<Target> in_process_;
};

/// How many ranks a job is likely to run here: as its launcher says, or else one a GPU.
int ranks_here(const Job& job, const Machine& machine);

/// "auto" is the GPU if there is one. Throws std::invalid_argument if this build cannot use it.
std::string resolve_device(const std::string& name, const Machine& machine);

/// `warm` says whether the long job will find its files in the page cache.
Workload loader_workload(const Job& job, const SampleIndex& index, const DataSurvey& survey,
                         bool warm);

}  // namespace feedrate
