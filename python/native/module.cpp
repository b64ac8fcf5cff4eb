#include <algorithm>
#include <array>
#include <regex>
#include <stdexcept>
#include <string_view>

#include "loader/bad_file.h"
#include "python/native/binding.h"

namespace feedrate {

py::str to_python(const std::string& text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

py::str reworded(const std::string& message) {
  constexpr auto kArguments = std::to_array<std::string_view>(
      {"batch_size=", "block_order=True", "budget=", "classes=", "device=", "disk_cache=",
       "force=True", "images=", "job_epochs=", "max_pixels=", "model=", "probe_timeout=", "size=",
       "skip_bad_files=True", "step_ms=", "transform="});
  std::string text = std::regex_replace(message, std::regex(" --device cpu"), " device=\"cpu\"");
  text = std::regex_replace(text, std::regex(" --ranks 1"), " collective=False");
  for (const std::string_view argument : kArguments) {
    std::string flag = " --" + std::string(argument.substr(0, argument.find('=')));
    std::ranges::replace(flag, '_', '-');
    for (auto at = text.find(flag); at != std::string::npos; at = text.find(flag, at)) {
      text.replace(at + 1, flag.size() - 1, argument);
    }
  }
  return to_python(text);
}

}  // namespace feedrate

PYBIND11_MODULE(_native, module) {  // NOLINT: the macro's own code
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const std::invalid_argument& wrong) {
      PyErr_SetObject(PyExc_ValueError, feedrate::reworded(wrong.what()).ptr());
    } catch (const feedrate::StorageError& failed) {
      PyErr_SetObject(PyExc_OSError, feedrate::reworded(failed.what()).ptr());
    }
  });
  feedrate::bind_data(module);
  feedrate::bind_loader(module);
  feedrate::bind_probes(module);
  feedrate::bind_tuning(module);
}
