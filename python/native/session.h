#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <optional>

#include "probes/ranks/ranks.h"
#include "probes/targets/interrupt.h"
#include "python/native/binding.h"
#include "service/run_study.h"

namespace feedrate {

/// Runs one tune without the GIL, and calls back into Python with it. What Python raises, Ctrl-C
/// included, ends the tune as an interrupt does, and is then raised again.
class Session {
 public:
  /// `store` is the process group's, or None for a process that is alone.
  Session(py::function say, py::function progress, const py::object& store, int rank, int size);

  template <class Work>
  auto in_python(const Work& work) {
    const py::gil_scoped_acquire gil;
    try {
      return work();
    } catch (const py::error_already_set& error) {
      note(error);
      throw Interrupted(SIGINT);
    }
  }

  /// Joins the other ranks first.
  void run(const std::function<void()>& work);
  Study tune(const std::function<Study(const Listener&)>& work);

  /// For an error before run(), so that the others neither wait nor meet this rank's next call.
  void abandon(const std::string& error);

  // Within run().
  Ranks* ranks() { return ranks_ ? &*ranks_ : nullptr; }
  bool may_step() { return !ranks_ || ranks_->may_step(); }

 private:
  void note(const py::error_already_set& error);

  py::function say_;
  py::function progress_;
  std::unique_ptr<Board> board_;
  int rank_;
  int size_;
  std::optional<Ranks> ranks_;
  std::exception_ptr raised_;
};

void bind_session(py::module_& module);

}  // namespace feedrate
