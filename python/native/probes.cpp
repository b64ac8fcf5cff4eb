#include "loader/within.h"
#include "probes/machine/this_machine.h"
#include "probes/records/json.h"
#include "probes/targets/loader_target.h"
#include "python/native/binding.h"
#include "reports/document.h"
#include "reports/text.h"

namespace feedrate {

void bind_probes(py::module_& module) {
  module.def("auto_device", [] { return resolve_device("auto", this_machine()); });
  module.def("lone_request", [](std::optional<double> seconds, std::optional<std::int64_t> epochs) {
    within("seconds", seconds.value_or(1), 0.01, kMaxSeconds);
    within("epochs", static_cast<double>(epochs.value_or(1)), 1, 1e6);
    return to_line(lone_request(seconds, epochs));
  });
  module.def("present_measurement", [](const std::string& json) {
    const Measurement measurement = Json::parse(json);
    const Machine machine = this_machine();
    return py::make_tuple(measurement_document(measurement, {}, machine),
                          reworded(measurement_text(measurement, {}, machine)));
  });
}

}  // namespace feedrate
