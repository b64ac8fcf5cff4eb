#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/records/json.h"
#include "probes/targets/conversation.h"

namespace feedrate {

/// Sends a message to the half of a target that is in Python (python/feedrate/_host.py), and gives
/// its reply, which may be a Failure's fields.
using PythonCall = std::function<Json(const Json& message, double expected_seconds)>;

/// Whether `data` has the form FILE.py:NAME, and is not a folder.
bool names_a_script(const std::string& data);

/// An interpreter, and where it finds this feedrate if that is not installed in it.
struct Python {
  std::string program;
  std::optional<std::string> modules;
};

Python own_python();

/// Calls into a process of its own, which runs serve() of `module` with `arguments`.
PythonCall python_call(const Python& python, const std::string& module,
                       const std::vector<std::string>& arguments, Conversation::Options options);

/// Has a library convert its data, which takes as long as it takes. A failure is thrown.
Json prepare(const PythonCall& call);

/// What a Python loader is, as far as is known without running it.
struct PythonLoader {
  /// "dataloader" or "function".
  std::string target;
  std::string name;
  std::string subject;
  /// A hash of the code and data, which may hold secrets.
  std::string identity;
  std::map<std::string, std::string> versions;
  std::optional<std::uint64_t> epoch_samples;
  /// Of workers, prefetch and pin_memory, those that it can be given.
  std::vector<std::string> takes;
  /// The settings that it has now.
  Config today;
  std::int64_t least_workers = 0;
  bool has_step = false;
  std::optional<double> step_ms;
  /// Whether batches go to a GPU.
  bool on_gpu = false;
  std::vector<std::string> notes;
};

/// Asks for the loader that takes the settings `names`. A failure is thrown.
PythonLoader describe(const PythonCall& call, const std::vector<std::string>& names);

/// A loader in Python: PyTorch's, or whatever a function makes.
class PythonTarget final : public Target {
 public:
  /// What one batch of the least settings showed.
  struct Preview {
    double batch_samples = 1;
    /// Where batches pass through /dev/shm.
    std::optional<double> batch_bytes;
    double step_seconds = 0;
    bool step_uses_cpu = false;
    std::optional<double> epoch_batches;
    /// Why more than one worker would change what the loader yields.
    std::optional<std::string> unsharded;
  };

  /// Previews a batch with the settings `least`. A failure is thrown.
  PythonTarget(PythonCall call, bool has_step, const Config& least, double cores);

  Outcome probe(const Request& request) override;
  std::optional<std::string> misfit(const Config& config) const override;
  bool worth_trying(const Config& config) const override;
  bool can_replay() const override { return has_step_; }
  void share_memory(int ranks) override {
    spare_bytes_ /= ranks;
    spare_shared_bytes_ /= ranks;
  }

  const Preview& preview() const { return first_; }

 private:
  double batch_scale(const Config& config) const;
  double queued_bytes(const Config& config) const;
  Outcome probe_with(const Preview& preview, Request request);
  void learn(const Config& config, const Measurement& measurement);
  void add_causes(double workers, Measurement& measurement) const;

  PythonCall call_;
  bool has_step_;
  double cores_;
  Config least_;
  Preview first_;
  std::map<std::optional<double>, Preview> previews_;  // by batch size
  double spare_bytes_;
  double spare_shared_bytes_;
  double worker_bytes_ = 0;
  std::optional<double> saturating_workers_;
};

}  // namespace feedrate
