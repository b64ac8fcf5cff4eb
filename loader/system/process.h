#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace feedrate {

/// How a process ended. Both are absent if other code in this process collected its status.
struct Exit {
  std::optional<int> code;
  std::optional<int> signal;

  /// For example "was killed by signal 11 (Segmentation fault)".
  std::string describe() const;
};

/// A spawned program in a process group of its own, so that Ctrl-C reaches only its parent.
/// The destructor kills the group, except in a forked copy of the parent. Not thread-safe.
class Process {
 public:
  /// `descriptors` maps the child's descriptor numbers to ours.
  Process(const std::vector<std::string>& arguments, const std::map<int, int>& descriptors);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  /// How it ended, if it does within `seconds`.
  std::optional<Exit> wait(double seconds = 0);

  /// Sends `signal` to the process and to what it started.
  void send(int signal);

 private:
  pid_t pid_ = 0;
  pid_t parent_;
  std::optional<Exit> exit_;
};

/// The path of another feedrate program or module: beside this program or library, in the bin/ next
/// to that, or else where it was built.
std::filesystem::path companion_program(const std::string& name);

/// A function of such a module, which stays loaded.
void* companion_function(const std::string& module, const char* name);

/// Ends this process soon after `parent` dies or closes its end of the pipe `lifeline`.
void exit_with_parent(pid_t parent, int lifeline);

}  // namespace feedrate
