#include "service/command_job.h"

#include <algorithm>
#include <stdexcept>

#include "probes/machine/this_machine.h"
#include "probes/targets/command_target.h"

namespace feedrate {

Study tune_command(const std::string& command, std::optional<std::uint64_t> epoch_samples,
                   const TuneOptions& options, const Listener& listener) {
  if (options.space.empty()) {
    throw std::invalid_argument(
        "--command needs something to search, such as --param workers=0..16");
  }
  if (options.job_epochs && !epoch_samples) {
    throw std::invalid_argument(
        "with --command, --job-epochs needs --epoch-samples to know how long an epoch is");
  }
  Workload workload = command_workload(command);
  workload.epoch_samples = epoch_samples;
  Study study = new_study(options, this_machine(), workload, options.space);
  LogFile log = log_for(options, study.uid);
  CommandTarget target(
      command, [&](std::string_view text) { log.write(text); },
      Patience(options.budget_seconds / 4, std::max(15.0, options.budget_seconds / 2),
               options.probe_timeout_seconds));
  study = run_study(std::move(study), [&](Study&) -> Target& { return target; }, options, listener);
  if (!study.result && !target.last_words().empty()) {
    listener.say("the command last said: " + target.last_words());
  }
  if (!study.result && study.ranks) {
    listener.say("what it said on another rank is in the log that ends in that rank's number, in " +
                 std::filesystem::absolute(log.path()).parent_path().string());
  }
  if (log.used()) {
    listener.say("the command's other output is in " + log.path().string());
  }
  return study;
}

}  // namespace feedrate
