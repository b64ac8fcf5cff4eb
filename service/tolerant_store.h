#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "service/run_study.h"
#include "store/store.h"

namespace feedrate {

/// A store whose failures are said once and never thrown. While a server is down, the user's own
/// file stands in for it.
class TolerantStore {
 public:
  TolerantStore(std::string location, const Listener& listener)
      : location_(std::move(location)), listener_(listener) {}

  std::optional<Study> find(const std::function<std::optional<Study>(const Store&)>& query);

  /// Sets the study's id. A store that has failed is only tried again for the last save, since each
  /// trial would otherwise wait for its timeout.
  void save(Study& study);

 private:
  void attempt(const std::function<void(Store&)>& action);

  std::string location_;
  const Listener& listener_;
  std::unique_ptr<Store> store_;
  /// Of the location, and then of the file that stands in.
  int failures_ = 0;
  std::set<std::string> said_;
};

}  // namespace feedrate
