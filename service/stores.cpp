#include "service/stores.h"

#include <fmt/format.h>

#include <ranges>

#include "loader/text.h"
#include "service/http/remote_store.h"
#include "service/lookup.h"
#include "store/file_store.h"

namespace feedrate {

// A HOST:PORT is taken for one, so that it is refused for its scheme and does not become a file.
bool is_server(const std::string& location) {
  const std::size_t colon = location.rfind(':');
  std::error_code unreachable;
  return location.find("://") != std::string::npos ||
         (colon != std::string::npos && location.find('/') == std::string::npos &&
          number_of<unsigned>(location.substr(colon + 1)) &&
          !std::filesystem::exists(location, unreachable));
}

std::unique_ptr<Store> open_store(const std::string& location) {
  return is_server(location) ? connect_store(location) : FileStore::open(location);
}

std::unique_ptr<Store> open_existing_store(const std::string& location) {
  return is_server(location) ? connect_store(location) : FileStore::open_existing(location);
}

Merged merge_stores(const std::vector<std::string>& sources, const std::string& into,
                    const Listener& listener) {
  std::vector<std::unique_ptr<Store>> opened;
  for (const std::string& source : sources) {
    if (!opened.emplace_back(open_existing_store(source))) {
      throw std::invalid_argument(fmt::format("there is no store {}; nothing was merged", source));
    }
  }
  const auto target = open_store(into);
  Merged merged;
  for (const auto& source : opened) {
    std::vector<std::int64_t> ids;
    source->each_study({.brief = true}, [&](const Study& study) {
      ids.push_back(study.id.value());
      return true;
    });
    for (const std::int64_t id : std::views::reverse(ids)) {
      Study study = newest_study(*source, {.id = id}).value();
      // They are numbers in the other store.
      study.warm_start = study.resumed_from = std::nullopt;
      try {
        ++(target->save(study).changed ? merged.changed : merged.unchanged);
      } catch (const Refused& refusal) {
        ++merged.refused;
        listener.say(fmt::format("study {} was left out: {}", id, refusal.what()));
      }
      listener.on_progress(fmt::format("merging: {} done", merged.changed + merged.unchanged));
    }
  }
  return merged;
}

}  // namespace feedrate
