#include "python/native/session.h"

#include <fmt/format.h>

#include "loader/bad_file.h"
#include "probes/machine/this_machine.h"
#include "probes/ranks/c10d_board.h"
#include "reports/text.h"

namespace feedrate {

Session::Session(py::function say, py::function progress, const py::object& store, int rank,
                 int size)
    : say_(std::move(say)),
      progress_(std::move(progress)),
      board_(store.is_none()
                 ? nullptr
                 : std::make_unique<C10dBoard>(store.cast<c10::intrusive_ptr<c10d::Store>>())),
      rank_(rank),
      size_(size) {}

void Session::note(const py::error_already_set& error) {
  raised_ = raised_ ? raised_ : std::current_exception();
  if (ranks_) {
    const std::string_view text = error.what();
    ranks_->group().fail(fmt::format("rank {} raised {}", rank_, text.substr(0, text.find('\n'))));
  }
}

void Session::run(const std::function<void()>& work) {
  const OwnInterrupts interrupts([&] {
    in_python([] {
      if (PyErr_CheckSignals() != 0) {
        throw py::error_already_set();
      }
    });
  });
  try {
    without_gil([&] {
      if (!board_) {
        work();
        return;
      }
      const auto leave = [](std::optional<Ranks>* ranks) { ranks->reset(); };
      const std::unique_ptr<std::optional<Ranks>, decltype(leave)> joined(&ranks_, leave);
      ranks_.emplace(std::move(board_), rank_, size_, this_machine()).run(work);
    });
  } catch (const Interrupted&) {
    std::rethrow_exception(raised_);
  } catch (const std::runtime_error& error) {
    PyErr_SetObject(
        dynamic_cast<const StorageError*>(&error) != nullptr ? PyExc_OSError : PyExc_RuntimeError,
        reworded(error.what()).ptr());
    throw py::error_already_set();
  }
}

void Session::abandon(const std::string& error) {
  if (board_) {
    without_gil([&] {
      Group(std::move(board_), rank_, size_).fail(fmt::format("rank {} raised {}", rank_, error));
    });
  }
}

Study Session::tune(const std::function<Study(const Listener&)>& work) {
  const Listener listener{
      .say = [&](const std::string& text) { in_python([&] { say_(reworded(text)); }); },
      .on_trial =
          [&](const Study& study) {
            in_python([&] { progress_(to_python(progress_text(study))); });
          },
      .on_progress = [&](const std::string& text) { in_python([&] { progress_(text); }); }};
  Study study;
  run([&] { study = work(rank_ == 0 ? listener : Listener{}); });
  return study;
}

void bind_session(py::module_& module) {
  py::class_<Session>(module, "Session")
      .def(py::init<py::function, py::function, const py::object&, int, int>())
      .def("abandon", &Session::abandon)
      .def("may_step",
           [](Session& session) {
             bool may = true;
             if (session.ranks() != nullptr) {
               without_gil([&] { may = session.may_step(); });
             }
             return may;
           })
      .def("step_failed",
           [](Session& session) {
             if (Ranks* ranks = session.ranks()) {
               ranks->step_failed();
             }
           })
      .def("in_lockstep", [](Session& session, const py::function& work) {
        const auto call = [&] { session.in_python([&] { work(); }); };
        session.run([&] {
          session.ranks() != nullptr ? (void)session.ranks()->in_lockstep(call) : call();
        });
      });
}

}  // namespace feedrate
