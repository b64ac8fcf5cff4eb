#include "loader/device/loader.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>

#include "loader/options_json.h"
#include "loader/transform/transforms_json.h"
#include "loader/within.h"
#include "probes/records/json.h"
#include "python/native/binding.h"

namespace feedrate {
namespace {

using SelectionPointer = std::shared_ptr<Selection>;
using IndexPointer = std::shared_ptr<SampleIndex>;

SelectionPointer make_selection(const std::optional<std::vector<std::int64_t>>& samples,
                                std::optional<std::vector<double>> weights,
                                std::optional<std::int64_t> draws, int rank, int world_size) {
  constexpr double kMost = std::numeric_limits<SampleId>::max();
  Selection selection{.weights = std::move(weights), .rank = rank, .world_size = world_size};
  if (samples) {
    for (const std::int64_t sample : *samples) {
      within("an index", static_cast<double>(sample), 0, kMost);
    }
    selection.samples.emplace(samples->begin(), samples->end());
  }
  if (draws) {
    within("draws", static_cast<double>(*draws), 1, kMost);
    selection.draws = *draws;
  }
  return std::make_shared<Selection>(std::move(selection));
}

/// A loader that serves any position of any selection, so that Python's iterators hold the state.
class Stream {
 public:
  Stream(const std::string& json, IndexPointer index, SelectionPointer selection,
         const std::shared_ptr<DecodedCache>& decoded)
      : selection_(std::move(selection)), remote_(index->traits().remote) {
    LoaderOptions options = parse_options(json);
    options.selection = *selection_;
    without_gil([&] { loader_.emplace(options, index, Lent{.decoded = decoded}); });
  }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Only requests that are under way make closing slow.
  ~Stream() {  // NOLINT(bugprone-exception-escape): nor does the loader's destructor throw
    if (remote_) {
      without_gil([&] { loader_.reset(); });
    }
  }

  /// Nothing if the batch is not ready within `seconds`, so that Python can look for signals.
  std::optional<std::pair<at::Tensor, at::Tensor>> take(const SelectionPointer& selection,
                                                        std::uint64_t epoch, std::uint64_t batch,
                                                        double seconds) {
    std::optional<std::pair<at::Tensor, at::Tensor>> taken;
    without_gil([&] {
      if (selection != selection_) {
        loader().select(*selection);
        selection_ = selection;
      }
      loader().seek({.epoch = epoch, .batch = batch});
      if (loader().wait(seconds)) {
        auto [images, labels] = loader().next();
        taken.emplace(std::move(images), std::move(labels));
      }
    });
    return taken;
  }

  Loader& loader() { return loader_.value(); }

 private:
  SelectionPointer selection_;
  bool remote_;
  std::optional<Loader> loader_;
};

}  // namespace

LoaderOptions parse_options(const std::string& json) try {
  const Json document = Json::parse(json);
  LoaderOptions options = document.at("loader");
  document.at("config").get_to(options.settings);
  return options;
} catch (const Json::exception& error) {
  throw std::invalid_argument(std::string("an argument cannot be used: ") + error.what());
}

void bind_loader(py::module_& module) {
  module.def("validate", [](const std::string& json) { validate(parse_options(json)); });
  module.def("check_device", [](const std::string& name) { usable_device(name); });
  module.def("transforms", [](const std::string& text, int size) {
    return to_line(parse_transforms(text, size));
  });
  module.def("read_config", [](const std::string& file) {
    const LoaderOptions options = read_config(file);
    return to_line({{"loader", options}, {"config", options.settings}});
  });
  py::class_<Selection, SelectionPointer>(module, "Selection")
      .def(py::init(&make_selection))
      .def("batches", [](const Selection& selection, const std::string& json,
                         const SampleIndex& index) {
        const LoaderOptions options = parse_options(json);
        return BatchOrder(index.size(), options.settings.batch_size, options.sampling, selection)
            .batches_per_epoch();
      });
  py::class_<DecodedCache, std::shared_ptr<DecodedCache>>(module, "DecodedCache")
      .def(py::init([](const SampleIndex& index, std::uint64_t room) {
        return std::make_shared<DecodedCache>(index.rows(), room);
      }))
      .def("used_bytes", &DecodedCache::used_bytes);
  py::class_<Stream>(module, "Stream")
      .def(py::init<const std::string&, IndexPointer, SelectionPointer,
                    const std::shared_ptr<DecodedCache>&>())
      .def("pids", [](Stream& stream) { return stream.loader().pipeline().worker_pids(); })
      .def("shared_bytes", [](Stream& stream) { return stream.loader().pipeline().memory_bytes(); })
      .def("take", &Stream::take)
      .def("latest", &Stream::loader, py::return_value_policy::reference_internal)
      .def("bad_files", [](Stream& stream) {
        py::dict files;
        for (const auto& [file, cause] : stream.loader().bad_files()) {
          files[to_python(file)] = reworded(cause);
        }
        return files;
      });
}

}  // namespace feedrate
