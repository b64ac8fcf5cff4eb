#include <ATen/ops/tensor.h>

#include <algorithm>

#include "loader/device/loader.h"
#include "loader/source/open_data.h"
#include "loader/storage/location.h"
#include "loader/system/threads.h"
#include "loader/within.h"
#include "python/native/binding.h"
#include "service/data_jobs.h"

namespace feedrate {
namespace {

py::list to_list(const auto& texts) {
  py::list list;
  for (const auto& text : texts) {
    list.append(to_python(std::string(text)));
  }
  return list;
}

// A caption goes on to a tokenizer, which would refuse the escapes that stand for bad bytes.
py::list to_captions(const auto& texts) {
  py::list list;
  for (const std::string_view text : texts) {
    list.append(py::reinterpret_steal<py::str>(
        PyUnicode_DecodeUTF8(text.begin(), std::ssize(text), "replace")));
  }
  return list;
}

std::shared_ptr<SampleIndex> open(const std::string& json) {
  const LoaderOptions options = parse_options(json);
  std::shared_ptr<SampleIndex> index;
  without_gil([&] {
    run_watched([&] { index = std::make_shared<SampleIndex>(open_data(options)); },
                [] {
                  const py::gil_scoped_acquire gil;
                  if (PyErr_CheckSignals() != 0) {
                    throw py::error_already_set();
                  }
                });
  });
  return index;
}

SampleId checked(const SampleIndex& index, SampleId sample) {
  within("an index", sample, 0, index.size() - 1);
  return sample;
}

void bind_index(py::module_& module) {
  py::class_<SampleIndex, std::shared_ptr<SampleIndex>>(module, "Index")
      .def("__len__", &SampleIndex::size)
      .def("classes", [](const SampleIndex& index) { return to_list(index.classes()); })
      .def("class_ids",
           [](const SampleIndex& index) {
             return std::vector(index.class_ids().begin(), index.class_ids().end());
           })
      .def("columns", [](const SampleIndex& index) { return to_list(index.columns()); })
      .def("notes",
           [](const SampleIndex& index) {
             py::list notes;
             for (const std::string& note : index.notes()) {
               notes.append(reworded(note));
             }
             return notes;
           })
      .def("targets",
           [](const SampleIndex& index) {
             const auto& has = index.traits();
             std::vector<std::string> names{has.labels ? "label" : "", has.boxes ? "boxes" : "",
                                            has.captions ? "caption" : ""};
             std::erase(names, "");
             return names;
           })
      .def("labels",
           [](const SampleIndex& index) {
             std::vector<std::int64_t> labels(index.size());
             std::ranges::generate(labels,
                                   [&, sample = 0]() mutable { return index.label(sample++); });
             return at::tensor(labels, at::kLong);
           })
      .def("sample",
           [](const SampleIndex& index, SampleId sample) {
             checked(index, sample);
             return py::make_tuple(to_python(index.path(sample)), index.label(sample));
           })
      .def("captions",
           [](const SampleIndex& index, SampleId sample) {
             return to_captions(index.captions(checked(index, sample)));
           })
      .def("cell",
           [](const SampleIndex& index, SampleId sample, std::size_t column) {
             return to_python(std::string(index.cell(checked(index, sample), column)));
           })
      .def("image_id", [](const SampleIndex& index,
                          SampleId sample) { return index.image_id(checked(index, sample)); })
      .def("boxes", [](const SampleIndex& index, SampleId sample) {
        py::list boxes;
        for (const auto& [corners, label, id, crowd] : index.boxes(checked(index, sample))) {
          boxes.append(py::make_tuple(corners, label, id, crowd));
        }
        return boxes;
      });
}

}  // namespace

void bind_data(py::module_& module) {
  bind_index(module);
  module.def("open_data", open);
  module.def("recompress", [](const SampleIndex& index, const std::vector<SampleId>& samples,
                              const std::string& out, std::optional<int> max_side) {
    pack_index(index.subset(samples), {}, {.out = out, .max_side = max_side, .recompress = true},
               {});
  });
  module.def("without_secrets",
             [](const std::string& location) { return to_python(without_secrets(location)); });
  // It has no constructor: Python is lent one, to ask about its latest batch.
  py::class_<Loader>(module, "Latest")
      .def("ids",
           [](const Loader& loader) {
             const auto samples = loader.samples();
             return at::tensor(std::vector<std::int64_t>(samples.begin(), samples.end()),
                               at::kLong);
           })
      .def("captions", [](const Loader& loader) { return to_captions(loader.captions()); })
      .def("boxes", [](const Loader& loader) {
        const auto [corners, labels, ids, crowds, counts, image_ids] = loader.boxes();
        return py::make_tuple(corners, labels, ids, crowds, counts, image_ids);
      });
}

}  // namespace feedrate
