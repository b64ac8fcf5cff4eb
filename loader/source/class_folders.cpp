#include "loader/source/class_folders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <regex>
#include <stdexcept>

#include "loader/source/folder_walk.h"

namespace feedrate {
namespace {

// "train" is also a class of vehicle, so it takes a second split, or nothing else, to be one.
void refuse_splits(const std::string& root, const std::vector<std::string>& folders) {
  const std::regex training(R"((seg_)?train(ing)?([-_]?(set|data|images|\d{4}))?)",
                            std::regex::icase);
  const std::regex held_out(
      R"((seg_)?(val|valid|validation|eval|dev|test|testing)([-_]?(set|data|images|\d{4}))?)",
      std::regex::icase);
  const auto find = [&](const std::regex& pattern) {
    return std::ranges::find_if(folders,
                                [&](const auto& name) { return std::regex_match(name, pattern); });
  };
  // A vocabulary of a thousand words may hold both "train" and "test".
  constexpr std::size_t kMostSplits = 8;
  const auto train = folders.size() <= kMostSplits ? find(training) : folders.end();
  if (train != folders.end() && (folders.size() == 1 || find(held_out) != folders.end())) {
    throw std::invalid_argument(fmt::format(
        "{} holds splits ({}), not classes; pick one, such as {}/{}. If these are classes, list "
        "them with --classes",
        root, fmt::join(folders, ", "), root, *train));
  }
}

std::map<std::string, std::int32_t> labels_by_name(const std::vector<std::string>& classes) {
  std::map<std::string, std::int32_t> labels;
  for (const auto& name : classes) {
    if (!labels.emplace(name, static_cast<std::int32_t>(labels.size())).second) {
      throw std::invalid_argument(fmt::format("the class list names '{}' twice", name));
    }
  }
  return labels;
}

std::string existing_folder(const std::filesystem::path& path) {
  std::error_code error;
  const auto root = std::filesystem::canonical(path, error);
  if (error) {
    throw std::invalid_argument(
        fmt::format("cannot open the data folder '{}': {}", path.string(), error.message()));
  }
  if (!std::filesystem::is_directory(root)) {
    throw std::invalid_argument(fmt::format(
        "{} is a file; give a folder that holds one folder of images a class", path.string()));
  }
  return root;
}

}  // namespace

Scan scan_class_folders(const std::filesystem::path& path,
                        const std::vector<std::string>& classes) {
  const std::string root = existing_folder(path);
  FolderWalk walk(root);
  const Listing& top = walk.top();
  if (classes.empty()) {
    refuse_splits(root, top.folders);
  }
  const auto& names = classes.empty() ? top.folders : classes;
  const auto labels = labels_by_name(names);

  SampleIndex::Builder builder(root, names);
  for (const auto& folder : top.folders) {
    const auto label = labels.find(folder);
    if (label == labels.end()) {
      walk.count("folders left out, as they are not in the class list", folder);
      continue;
    }
    const std::size_t before = builder.size();
    for (const Listing& listing : walk.below(folder)) {
      for (const auto& image : listing.images) {
        builder.add(listing.folder + '/' + image, label->second);
      }
    }
    if (builder.size() == before) {
      walk.count("classes without images, which keep their labels", folder);
    }
  }

  if (classes.empty() && names.size() == 1 && builder.size() > 0) {
    walk.count("classes (if this folder holds the classes or splits, name it instead)",
               names.front());
  }
  const bool unlabelled = builder.size() == 0 && classes.empty();
  if (unlabelled) {
    builder = SampleIndex::Builder(root, {});
  }
  for (const auto& image : top.images) {
    if (unlabelled) {
      builder.add(image, kUnlabelled);
      walk.count("images read without labels, as there are no class folders", image);
    } else {
      walk.count("images left out, as they are in no class folder", image);
    }
  }
  auto notes = walk.notes();
  if (builder.size() == 0) {
    notes.insert(
        notes.begin(),
        fmt::format("{} holds no images; expected <class>/<name>.jpg, .png, .webp or .bmp", root));
    throw std::invalid_argument(fmt::format("{}", fmt::join(notes, "\n  ")));
  }
  return {.index = builder.finish(), .notes = std::move(notes)};
}

}  // namespace feedrate
