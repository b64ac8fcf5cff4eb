#include "service/tolerant_store.h"

#include <fmt/format.h>

#include "reports/units.h"
#include "service/paths.h"
#include "service/stores.h"

namespace feedrate {

std::optional<Study> TolerantStore::find(
    const std::function<std::optional<Study>(const Store&)>& query) {
  std::optional<Study> found;
  attempt([&](Store& store) { found = query(store); });
  return found;
}

void TolerantStore::save(Study& study) {
  const bool last = study.status != Study::Status::kRunning;
  if (last && failures_ > 0) {
    failures_ = 0;
    store_.reset();
  }
  if (last) {
    study.id.reset();
  }
  attempt([&](Store& store) { study.id = store.save(study).id; });
  if (last && failures_ > 0 && study.id) {
    listener_.say(fmt::format("kept it as study {} of {}; `feedrate merge --db {}` sends it later",
                              *study.id, own_store_path().string(), shell_word(location_)));
  }
}

void TolerantStore::attempt(const std::function<void(Store&)>& action) {
  const int places = is_server(location_) ? 2 : 1;
  while (failures_ < places) {
    try {
      if (!store_) {
        store_ = open_store(failures_ == 0 ? location_ : own_store_path().string());
      }
      action(*store_);
      return;
    } catch (const std::runtime_error& error) {
      store_.reset();
      ++failures_;
      if (said_.insert(error.what()).second) {
        listener_.say(fmt::format("{}. {}", error.what(),
                                  failures_ < places
                                      ? "The store on this machine stands in"
                                      : "The result will be given, but may not be stored"));
      }
    }
  }
}

}  // namespace feedrate
