#include "loader/source/folder_walk.h"

#include <dirent.h>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace feedrate {
namespace {

using namespace std::string_view_literals;

constexpr std::array kReadEndings = {"jpg"sv, "jpeg"sv, "jpe"sv,  "jfif"sv,
                                     "mpo"sv, "png"sv,  "webp"sv, "bmp"sv};
// torchvision counts these as samples, so leaving them out would change the data set.
constexpr std::array kUnreadEndings = {"tif"sv, "tiff"sv, "ppm"sv, "pgm"sv};
constexpr std::array kLitter = {"__MACOSX"sv,    "__pycache__"sv, "@eaDir"sv,      "Thumbs.db"sv,
                                "desktop.ini"sv, "lost+found"sv,  "$RECYCLE.BIN"sv};

bool among(const auto& list, std::string_view word) {
  return std::ranges::find(list, word) != list.end();
}

std::string ending_of(const std::string& name) {
  const auto dot = name.rfind('.');
  std::string ending = dot == std::string::npos ? "" : name.substr(dot + 1);
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  return ending;
}

std::string join(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + '/' + name;
}

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

[[noreturn]] void cannot_list(const std::string& path) {
  throw std::invalid_argument(fmt::format("cannot list the folder {}: {}", path, strerror(errno)));
}

}  // namespace

FolderWalk::FolderWalk(std::string root) : root_(std::move(root)) {
  enter("");
  top_ = list("");
}

// readdir, because its file types spare a stat call for each of a million files.
Listing FolderWalk::list(const std::string& folder) {
  const std::string path = root_ + '/' + folder;
  const std::unique_ptr<DIR, CloseFolder> stream(opendir(path.c_str()));
  if (!stream) {
    cannot_list(path);
  }
  Listing listing{.folder = folder};
  const dirent* entry = nullptr;
  for (errno = 0; (entry = readdir(stream.get())) != nullptr; errno = 0) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") {
      continue;
    }
    if (name.starts_with('.') || among(kLitter, name)) {
      count("hidden or system files skipped", join(folder, name));
      continue;
    }
    auto type = entry->d_type;
    if (type == DT_LNK || type == DT_UNKNOWN) {
      struct stat status{};
      if (stat(join(path, name).c_str(), &status) != 0) {
        count("broken links skipped", join(folder, name));
        continue;
      }
      type = IFTODT(status.st_mode);
    }
    if (type == DT_DIR) {
      listing.folders.push_back(name);
    } else if (is_image(name, folder)) {
      listing.images.push_back(name);
    }
  }
  if (errno != 0) {
    cannot_list(path);
  }
  std::ranges::sort(listing.images);
  std::ranges::sort(listing.folders);
  return listing;
}

bool FolderWalk::is_image(const std::string& name, const std::string& folder) {
  const std::string ending = ending_of(name);
  if (among(kReadEndings, ending)) {
    return true;
  }
  if (among(kUnreadEndings, ending)) {
    count(fmt::format(".{} files that will fail to load (convert them to JPEG, PNG, WebP or BMP)",
                      ending),
          join(folder, name));
    return true;
  }
  const bool usual = !ending.empty() && ending.size() <= 5 &&
                     std::isalpha(static_cast<unsigned char>(ending.front())) != 0;
  count(fmt::format("{} left out (only JPEG, PNG, WebP and BMP are read)",
                    usual ? "." + ending + " files" : "files without an image ending"),
        join(folder, name));
  return false;
}

bool FolderWalk::enter(const std::string& folder) {
  struct stat status{};
  if (stat((root_ + '/' + folder).c_str(), &status) != 0) {
    cannot_list(root_ + '/' + folder);
  }
  const Identity identity{status.st_dev, status.st_ino};
  if (std::ranges::find(ancestors_, identity) != ancestors_.end()) {
    count("links that loop back skipped", folder);
    return false;
  }
  ancestors_.push_back(identity);
  return true;
}

// The kernel's limit on a path's length bounds the recursion.
void FolderWalk::descend(const std::string& folder, std::vector<Listing>& found) {
  if (!enter(folder)) {
    return;
  }
  Listing listing = list(folder);
  for (const auto& name : listing.folders) {
    descend(join(folder, name), found);
  }
  found.push_back(std::move(listing));
  ancestors_.pop_back();
}

std::vector<Listing> FolderWalk::below(const std::string& folder) {
  std::vector<Listing> found;
  descend(folder, found);
  std::ranges::sort(found, {}, &Listing::folder);
  return found;
}

void FolderWalk::count(const std::string& what, const std::string& path) {
  Tally& tally = tallies_[what];
  if (tally.count++ == 0 || path < tally.first) {
    tally.first = path;
  }
}

std::vector<std::string> FolderWalk::notes() const {
  std::vector<std::string> notes;
  notes.reserve(tallies_.size());
  for (const auto& [what, tally] : tallies_) {
    notes.push_back(fmt::format("{}: {} ({}{})", what, tally.count, tally.first,
                                tally.count > 1 ? ", ..." : ""));
  }
  return notes;
}

}  // namespace feedrate
