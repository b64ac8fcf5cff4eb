#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace feedrate {

/// The images and folders directly inside one folder, each sorted by name.
struct Listing {
  std::string folder;  // relative to the root
  std::vector<std::string> images;
  std::vector<std::string> folders;
};

/// Finds images below a root without opening them. It follows symbolic links, and keeps count of
/// everything that it passes over.
class FolderWalk {
 public:
  explicit FolderWalk(std::string root);

  const Listing& top() const { return top_; }

  /// `folder` and all folders below it, sorted by path.
  std::vector<Listing> below(const std::string& folder);

  /// Counts `path` under `what`, for example "broken links were skipped".
  void count(const std::string& what, const std::string& path);
  std::vector<std::string> notes() const;

 private:
  using Identity = std::pair<dev_t, ino_t>;
  struct Tally {
    std::size_t count = 0;
    std::string first;
  };

  Listing list(const std::string& folder);
  bool is_image(const std::string& name, const std::string& folder);
  bool enter(const std::string& folder);
  void descend(const std::string& folder, std::vector<Listing>& found);

  std::string root_;
  std::vector<Identity> ancestors_;
  std::map<std::string, Tally> tallies_;
  Listing top_;
};

}  // namespace feedrate
