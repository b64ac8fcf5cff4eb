#include "service/open_job.h"

#include <fmt/format.h>

#include "loader/storage/location.h"
#include "probes/targets/loader_target.h"
#include "reports/units.h"
#include "service/data_jobs.h"

namespace feedrate {

OpenData open_job(Job& job, const Machine& machine, const Listener& listener) {
  job.loader.output.device = resolve_device(job.loader.output.device, machine);
  validate(job);
  const auto index = std::make_shared<SampleIndex>(open_watched(job.loader, listener));
  std::vector<std::string> notes = index->notes();
  job.loader.data = canonical_location(job.loader.data);
  job.loader.images = job.loader.images.empty() ? "" : canonical_location(job.loader.images);
  if (const Job given = std::exchange(job, without_secrets(job)); Json(given) != Json(job)) {
    notes.emplace_back(
        "The URL's credentials and query are not saved, so give the whole URL again with the "
        "config.");
  }
  if (Json::parse(to_line(job)) != Json(job)) {
    throw std::invalid_argument(
        fmt::format("the path {} is not UTF-8, so no config could name it; rename it",
                    job.loader.data.string()));
  }
  DataSurvey survey = survey_data(*index, job.loader);
  const std::size_t classes = index->classes().size();
  listener.say(fmt::format("{} with {}, about {}", count_text(index->size(), "sample"),
                           classes == 0 && index->traits().captions
                               ? "captions"
                               : count_text(static_cast<double>(classes), "label"),
                           bytes_text(survey.total_bytes)));
  return {.index = index, .survey = std::move(survey), .notes = std::move(notes)};
}

}  // namespace feedrate
