#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "service/http/protocol.h"
#include "store/file_store.h"

namespace feedrate {

/// What the server answers, apart from HTTP itself. Safe from any thread. A wrong request throws
/// std::invalid_argument, and one for something absent NotFound.
class Site {
 public:
  struct NotFound : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  explicit Site(const std::filesystem::path& file) : store_(FileStore::open(file)) {}

  /// JSON below /api/, and otherwise a page.
  std::string get(const std::string& path, const Query& query);
  std::string post_study(const std::string& body);

 private:
  std::string best(const Query& query);
  std::string listing(const Query& query) const;
  Study study(std::string_view id) const;
  std::string page(const std::string& path, const Query& query) const;

  std::mutex mutex_;
  std::unique_ptr<FileStore> store_;
  /// A finished study never changes, so its document is made once.
  std::map<std::int64_t, std::string> documents_;
};

}  // namespace feedrate
