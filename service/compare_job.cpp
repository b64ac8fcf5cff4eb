#include "service/compare_job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "loader/options_json.h"
#include "loader/system/scratch_folder.h"
#include "probes/machine/cgroup.h"
#include "probes/machine/this_machine.h"
#include "probes/targets/decoding_target.h"
#include "probes/targets/interrupt.h"
#include "probes/targets/loader_target.h"
#include "reports/verdict.h"
#include "service/comparison_part.h"
#include "service/libraries.h"
#include "service/python_job.h"
#include "tuner/ranking.h"
#include "tuner/study_json.h"

namespace feedrate {
namespace {

constexpr int kListingFd = 3;

// Near the cores is where every library's best lies, unless it waits for a server.
Space library_space(Space given, int cores, bool remote, bool takes_reads) {
  std::erase_if(given, [](const Parameter& parameter) { return parameter.name == kBatchSize; });
  const int most_workers = remote ? std::max(16, 4 * cores) : std::max(4, 2 * cores);
  Space usual{parse_parameter(kWorkers, fmt::format("1..{}", most_workers)),
              parse_parameter(kPrefetch, "2,4,8")};
  if (takes_reads) {
    usual.push_back(parse_parameter(kReads, "4,16,32,128"));
  }
  for (Parameter& parameter : usual) {
    if (const Parameter* range = find_parameter(given, parameter.name)) {
      parameter = *range;
    }
    if (!(as_number(parameter.values.front()) >= 1)) {
      throw std::invalid_argument(
          fmt::format("not every library runs without {}; give numbers from 1", parameter.name));
    }
  }
  return usual;
}

std::vector<std::string> notes_on(const Job& job, const SampleIndex& index) {
  std::vector<std::string> notes{
      index.traits().remote
          ? "Converted data is on the local disk, so only the others read from the server."
          : "The data was in the page cache, so the storage's own speed is not part of this."};
  if (index.traits().boxes || index.traits().captions) {
    notes.emplace_back("Only feedrate delivers the boxes or captions, so the others do less.");
  }
  if (job.step.model) {
    notes.emplace_back("The model runs in each library's own torch.");
  }
  return notes;
}

class Contest {
 public:
  Contest(const CompareOptions& how, const TuneOptions& options, const Listener& listener)
      : how_(how),
        options_(options),
        listener_(listener),
        log_file_(log_for(options, new_uid())),
        scratch_(how.scratch) {}

  Comparison run(Job job) {
    const auto libraries = find_libraries(how_.libraries, how_.pythons, modules(), log());
    Comparison comparison = open(job);
    for (const Library& library : libraries) {
      enter(library, runners_.emplace_back());
    }
    listener_.say("measuring them in turns");
    warm(part_.value(), scratch_.path());
    comparison.decoding_alone = take_turns(runners_, decoding_.value(), how_.rounds);
    comparison.entrants = ranked(runners_);
    if (log_file_.used()) {
      listener_.say("the libraries' output is in " + log_file_.path().string());
    }
    return comparison;
  }

 private:
  std::filesystem::path modules() const { return scratch_.path() / "modules"; }
  Log log() {
    return [this](std::string_view text) { log_file_.write(text); };
  }

  Comparison open(Job& job) {
    Comparison comparison{.started = std::time(nullptr),
                          .machine = this_machine(),
                          .command_line = options_.command_line};
    cores_ = static_cast<int>(std::ceil(comparison.machine.usable_cores));
    library_space(options_.space, cores_, false, false);
    LoaderOptions with_secrets = job.loader;
    OpenData data = open_job(job, comparison.machine, listener_);
    with_secrets.output = job.loader.output;
    has_step_ = job.step.any();
    remote_ = data.index->traits().remote;
    const auto part = comparison_part(data, job.loader, how_.samples, listener_);
    const SampleIndex& index = part_.emplace(data.index->subset(part));
    comparison.workload = loader_workload(job, *data.index, data.survey, !remote_);
    comparison.samples = part.size();
    comparison.notes = notes_on(job, index);
    comparison.notes.insert(comparison.notes.end(), data.notes.begin(), data.notes.end());
    decoding_.emplace(index, job.loader, cores_);

    const int batch_size = job.loader.settings.batch_size;
    comparison.workload.name += fmt::format(", batches of {}", batch_size);
    const Json facts{{"loader", with_secrets},
                     {"step", Json(job).at("step")},
                     {"batch_size", batch_size},
                     {"classes", index.classes().size()},
                     {"cores", cores_},
                     {"remote", remote_},
                     {"cache_bytes", static_cast<std::uint64_t>(Cgroup().spare_memory_bytes() / 2)},
                     {"name", comparison.workload.name},
                     {"subject", comparison.workload.subject},
                     {"fingerprint",
                      fingerprint_of({comparison.workload.fingerprint, batch_size, part.size()})}};
    listing_.emplace(listing_of(facts, *data.index, part));
    return comparison;
  }

  void enter(const Library& library, Runner& runner) try {
    Entrant& entrant = runner.entrant = {.name = library.name, .title = library.title};
    if (!library.lacks.empty()) {
      entrant.figure.failure = fmt::format("{} is not installed", library.lacks.front());
      return;
    }
    listener_.say(library.title);
    const PythonCall call =
        python_call({.program = library.python, .modules = modules()}, kLibraryHost,
                    {library.name, scratch_.path() / library.name},
                    {.descriptors = {{kListingFd, listing_.value().descriptor()}},
                     .log = log(),
                     .patience = Patience(90, 120, options_.probe_timeout_seconds)});
    const Json facts = prepare(call);
    get_field(facts, "version", entrant.version);
    get_field(facts, "torch", entrant.torch);
    get_field(facts, "conversion", entrant.conversion);
    get_field(facts, "differences", entrant.differences);

    TuneOptions options = options_;
    const bool fetches = remote_ && !entrant.conversion;
    options.space =
        library_space(options.space, cores_, fetches, fetches && library.name == kOwnLibrary);
    const Study study = tune_python(call, options, false, listener_);
    entrant.study = study.id;
    if (!study.result) {
      throw std::runtime_error(verdict_of(study));
    }
    entrant.figure.config = study.result->tuned.config;
    runner.target = std::make_unique<PythonTarget>(call, has_step_, entrant.figure.config, cores_);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    runner.entrant.figure.failure = error.what();
    listener_.say(fmt::format("{} did not run: {}", library.title, error.what()));
  }

  const CompareOptions& how_;
  const TuneOptions& options_;
  const Listener& listener_;
  LogFile log_file_;
  ScratchFolder scratch_;
  int cores_ = 1;
  bool remote_ = false;
  bool has_step_ = false;
  std::optional<SampleIndex> part_;
  std::optional<SharedMemory> listing_;
  std::optional<DecodingTarget> decoding_;
  std::vector<Runner> runners_;
};

}  // namespace

Comparison compare_libraries(Job job, const CompareOptions& how, const TuneOptions& options,
                             const Listener& listener) {
  if (const Parameter* size = find_parameter(options.space, kBatchSize)) {
    if (size->searched()) {
      throw std::invalid_argument("libraries are compared at one batch size; give one");
    }
    job.loader.settings = to_settings({{kBatchSize, size->values.front()}});
  }
  defer_interrupts();
  return Contest(how, options, listener).run(std::move(job));
}

}  // namespace feedrate
