// libFuzzer's entry to the parsers that are ours. An input's first byte picks one. Each may refuse
// its input with std::invalid_argument, and nothing else.
#include <array>
#include <cstdlib>

#include "loader/index/filter.h"
#include "loader/json_text.h"
#include "loader/source/open_data.h"
#include "loader/storage/location.h"
#include "loader/transform/painter.h"
#include "loader/transform/transforms_json.h"
#include "probes/ranks/launch.h"
#include "reports/document.h"
#include "reports/html/overview.h"
#include "reports/html/page.h"
#include "reports/text.h"
#include "tests/support/files.h"
#include "tuner/study_check.h"

namespace feedrate::testing {
namespace {

// A cache that cannot be made keeps one input's index from standing for the next.
const Scratch& scratch() {
  static const Scratch folder;
  setenv("FEEDRATE_CACHE", "/dev/null/cache", 1);
  return folder;
}

void open_as(const std::string& name, const std::string& text) {
  if (text.find("://") != std::string::npos) {
    return;  // it would name a server
  }
  const SampleIndex index = open_data({.data = scratch().write(name, text)});
  for (SampleId sample = 0; sample < index.size(); ++sample) {
    index.path(sample);
    index.label(sample);
    index.captions(sample);
    index.boxes(sample);
  }
}

void image(const std::string& text) {
  Decoder decoder({.apply_exif = true, .max_pixels = 1 << 18});
  const ImageHeader header =
      decoder.open({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  Random random(Purpose::kAugmentation, {text.size()});
  const Plan plan = make_plan(transform_preset("train", 8), header.size, random);
  Painter painter({});
  const auto [region, shrink] = painter.prepare(plan, header.max_shrink);
  decoder.decode(region, shrink, painter.source());
  std::vector<std::uint8_t> out(plan.size().pixels() * kChannels);
  painter.paint(plan, out.data());
}

void transforms(const std::string& text) {
  const Transforms parsed = parse_transforms(text, 224);
  validate(parsed);
  Random random(Purpose::kAugmentation, {});
  make_plan(parsed, {.width = 50, .height = 37}, random);
}

void flags(const std::string& text) {
  first_host(text);
  for (const auto& parse : std::initializer_list<std::function<void()>>{
           [&] { parse_subset(text); }, [&] { parse_config(text); },
           [&] { parse_parameter("batch_size", text); }, [&] { parse_parameter("x", text); },
           [&] {
             for (Condition& condition : parse_conditions({text})) {
               condition.holds("1.5");
             }
           },
           [&] {
             file_name_of(signed_like(resolve(folder_of(text), text), {text}));
             expand_braces(without_secrets(text).substr(0, 60));
           }}) {
    try {
      parse();
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): the next may take it
    }
  }
}

// The server answers a report that throws with an error. Its listings must never throw.
void study(const std::string& text) {
  Study checked = checked_study(parse_shallow(text));
  checked.id = 1;
  history_text({checked});
  overview_page({{.machine = checked.machine}}, std::vector(checked.result ? 1 : 0, checked),
                {checked});
  try {
    report_page(checked);
    if (checked.result) {
      result_text(checked);
      config_document(checked);
      python_document(checked);
    }
  } catch (const std::bad_optional_access&) {  // NOLINT(bugprone-empty-catch)
  }
}

// tests/fuzz/seeds.py has the same order.
constexpr auto kParsers = std::to_array<void (*)(const std::string&)>({
    [](const std::string& text) { open_as("list.csv", text); },
    [](const std::string& text) { open_as("list.jsonl", text); },
    [](const std::string& text) { open_as("coco.json", text); },
    [](const std::string& text) { open_as("shard.tar", text); },
    [](const std::string& text) {
      const auto index_end = std::min(text.find('\0'), text.size());
      scratch().write("pack/feedrate-index.jsonl", text.substr(0, index_end));
      open_as("pack/shard-000000.tar", text.substr(std::min(index_end + 1, text.size())));
    },
    [](const std::string& text) { read_config(scratch().write("config.json", text)); },
    image,
    transforms,
    flags,
    study,
});

}  // namespace
}  // namespace feedrate::testing

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedrate::testing::kParsers;
  if (size > 0) {
    kParsers.at(data[0] % kParsers.size())(std::string(data + 1, data + size));
  }
  return 0;
} catch (const std::invalid_argument&) {
  return 0;
}
