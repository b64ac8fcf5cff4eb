#include <csignal>
#include <random>

#include "loader/device/loader.h"
#include "loader/within.h"
#include "probes/targets/interrupt.h"
#include "probes/training/prober.h"
#include "python/native/binding.h"
#include "python/native/session.h"
#include "reports/document.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "reports/verdict.h"
#include "service/loader_job.h"
#include "service/output_file.h"
#include "service/paths.h"
#include "service/python_job.h"

namespace feedrate {
namespace {

// A range is a list of values, or text as the command line takes it.
TuneOptions tune_options(const Json& json, double usual_budget_seconds, Session& session) {
  TuneOptions options{.budget_seconds = usual_budget_seconds,
                      .store = default_store(),
                      .ranks = session.ranks(),
                      .command_line = json.at("call")};
  for (const auto& [name, range] : json.at("ranges").items()) {
    options.space.push_back(range.is_string() ? parse_parameter(name, range)
                                              : make_parameter(name, range));
  }
  for (const auto& [name, value] : json.at("baseline").items()) {
    options.baseline[name] = make_parameter(name, {value.get<Value>()}).values.front();
  }
  get_field(json, "budget", options.budget_seconds);
  get_field(json, "job_epochs", options.job_epochs);
  get_field(json, "force", options.force);
  get_field(json, "gpu", options.gpu);
  get_field(json, "key", options.key);
  get_field(json, "probe_timeout", options.probe_timeout_seconds);
  get_field(json, "db", options.store);
  within("budget", options.budget_seconds, 1, kMaxSeconds);
  within("job_epochs", options.job_epochs.value_or(1), 0.001, 1e9);
  within("probe_timeout", options.probe_timeout_seconds.value_or(1), 0.1, kMaxSeconds);
  return options;
}

Study tune_host(const py::function& answer, const std::string& asked, Session& session) {
  const Json json = Json::parse(asked);
  const PythonCall call = [&](const Json& message, double /*expected_seconds*/) {
    return Json::parse(
        session.in_python([&] { return answer(to_line(message)).cast<std::string>(); }));
  };
  return session.tune([&](const Listener& listener) {
    return tune_python(call, tune_options(json, kPythonBudgetSeconds, session),
                       json.at("budget").is_null(), listener);
  });
}

// `step` returns a message if it ran out of device memory.
Study tune_builtin(const std::string& loader, const std::string& asked,
                   const std::optional<py::function>& step, Session& session) {
  const Json json = Json::parse(asked);
  Job job{.loader = parse_options(loader)};
  get_field(json, "model", job.step.model);
  get_field(json, "step_ms", job.step.step_ms);
  get_field(json, "own_step", job.step.own);
  const InProcess in_process = [&](const Job& resolved,
                                   const std::shared_ptr<const SampleIndex>& index) {
    const auto run = [&, index](const Batch& batch, const Loader* latest) {
      const auto failure = session.in_python([&] {
        return step
            .value()(batch.images, batch.labels, std::const_pointer_cast<SampleIndex>(index),
                     latest)
            .cast<std::optional<std::string>>();
      });
      TORCH_CHECK(!failure, "out of memory: ", failure.value_or(""));
    };
    return std::make_unique<Prober>(
        resolved, index, std::random_device()(),
        OwnStep{.run = run, .may_run = [&] { return session.may_step(); }});
  };
  return session.tune([&](const Listener& listener) {
    return tune_loader(job, tune_options(json, kBudgetSeconds, session), listener,
                       step ? in_process : nullptr);
  });
}

}  // namespace

void bind_tuning(py::module_& module) {
  bind_session(module);
  py::class_<Study>(module, "Study")
      .def("finished", [](const Study& study) { return study.result.has_value(); })
      .def("verdict", [](const Study& study) { return reworded(verdict_of(study)); })
      .def("document", config_document)
      .def("text", [](const Study& study) { return to_python(result_text(study)); })
      .def("page", [](const Study& study) { return to_python(report_page(study)); });
  module.def("tune_host", tune_host);
  module.def("tune_builtin", tune_builtin);
  module.def("reworded", reworded);
  module.def("write_output",
             [](const std::string& file, const std::string& text) { write_output(file, text); });
}

}  // namespace feedrate
