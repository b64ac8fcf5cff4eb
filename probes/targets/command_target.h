#pragma once

#include <string>

#include "probes/records/target.h"
#include "probes/records/workload.h"
#include "probes/targets/conversation.h"

namespace feedrate {

/// A user's shell command that answers probes.
class CommandTarget final : public Target {
 public:
  CommandTarget(const std::string& command, Log log, Patience patience);

  Outcome probe(const Request& request) override;

  /// For the terminal alone: it may hold secrets.
  std::string last_words() const { return conversation_.last_words(); }

 private:
  Conversation conversation_;
};

/// A command may hold secrets, so only its hash and its program's name are kept.
Workload command_workload(const std::string& command);

}  // namespace feedrate
