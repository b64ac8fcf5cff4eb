// A folder or an S3 prefix, which may hold a pack, shards, COCO or class folders.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "loader/bad_file.h"
#include "loader/source/class_folders.h"
#include "loader/source/pack_index.h"
#include "loader/source/shards.h"
#include "loader/storage/location.h"
#include "loader/system/hash.h"
#include "loader/system/threads.h"
#include "loader/text.h"

namespace feedrate {
namespace {

using Names = std::vector<std::string>;

SampleIndex read_named_shards(const std::string& folder, const Names& names, Reading& reading) {
  std::vector<FileInfo> shards(names.size());
  for_each_parallel(names.size(), kOpeningThreads, [&](std::size_t shard) {
    shards[shard] =
        named_file(signed_like(resolve(without_secrets(folder), names[shard]), {folder}));
  });
  return shards.empty() ? IndexBuilder("shards", folder).finish() : read_shards(shards, reading);
}

bool is_coco_name(std::string_view name) {
  return name.ends_with(".coco.json") || (name.starts_with("instances") && name.ends_with(".json"));
}

// COCO's images are in no class folders, so they would otherwise be read with made-up classes.
std::optional<std::string> coco_file(const std::string& root, const Listing& top, Tree& tree) {
  Names found;
  std::ranges::copy_if(top.other_files, std::back_inserter(found), is_coco_name);
  if (among(top.folders, "annotations")) {
    for (const Tree::Entry& entry : tree.list("annotations").entries) {
      if (is_coco_name(entry.name)) {
        found.push_back("annotations/" + entry.name);
      }
    }
  }
  std::ranges::sort(found);
  if (found.size() > 1) {
    throw std::invalid_argument(fmt::format("{} holds COCO's {}; pick one, such as {}", root,
                                            fmt::join(found, ", "), resolve(root, found.front())));
  }
  return found.empty() ? std::nullopt : std::optional(resolve(root, found.front()));
}

SampleIndex read_folder(const std::string& root, Tree& tree, Reading& reading) {
  FolderWalk walk(tree);
  const Listing& top = walk.top();
  if (among(top.other_files, kPackingName)) {
    throw std::invalid_argument(
        fmt::format("{} is an unfinished pack; run `feedrate pack` again", root));
  }
  Names shards;
  std::ranges::copy_if(top.other_files, std::back_inserter(shards), is_shard_name);
  if (among(top.other_files, kPackIndexName)) {
    // A shard that is gone is then an error, and one that was added is read too.
    Names packed = PackIndex::shard_names(named_file(resolve(root, kPackIndexName)));
    std::ranges::sort(packed);
    Names all;
    std::ranges::set_union(packed, shards, std::back_inserter(all));
    return read_named_shards(root, all, reading);
  }
  if (const auto file = coco_file(root, top, tree)) {
    return coco_source(*file).read(reading);
  }
  // Archives may also be left over beside the folders that came out of them.
  const Names& classes = reading.options.classes;
  const bool has_images =
      top.images.size() > shards.size() ||
      (!shards.empty() && std::ranges::any_of(top.folders, [&](const auto& folder) {
        return std::ranges::any_of(FolderWalk(walk).below(folder),
                                   [](const Listing& each) { return !each.images.empty(); });
      }));
  if (!shards.empty() && !has_images) {
    return read_named_shards(root, shards, reading);
  }
  reading.only_listed_classes = !classes.empty();
  return read_class_folders(root, walk, classes);
}

// A web server cannot be listed, but a pack names its own shards.
Source web_pack_source(const std::string& location) {
  FileInfo index;
  try {
    index = stat_file(signed_like(resolve(without_secrets(location), kPackIndexName), {location}));
  } catch (const BadFile&) {
    throw std::invalid_argument(fmt::format(
        "{} is not a pack, and a web server cannot be listed; give the URL of a manifest, or of "
        "shards as in {{000..099}}.tar",
        without_secrets(location)));
  }
  std::vector<std::string> names = PackIndex::shard_names(index);
  return shards_source(signed_like(
      fmt::format("{}/{}", without_secrets(location),
                  names.size() == 1 ? names.front() : fmt::format("{{{}}}", fmt::join(names, ","))),
      {location}));
}

}  // namespace

Source folder_source(const std::string& location) {
  if (!is_url(location)) {
    return {.read = [location](Reading& reading) {
      return read_folder(location, *local_tree(location, reading.stamps), reading);
    }};
  }
  if (!location.starts_with("s3://")) {
    return web_pack_source(location);
  }
  std::vector<FileInfo> objects;
  try {
    objects = list_objects(location + '/');
  } catch (const BadFile& error) {
    throw std::invalid_argument(fmt::format("cannot list {}: {}", location, error.what()));
  }
  std::uint64_t version = 0;
  for (const FileInfo& object : objects) {
    version = hash_of(object.location, version + object.version);
  }
  return {.version = version, .read = [location, objects = std::move(objects)](Reading& reading) {
            return read_folder(location, *object_tree(location, objects), reading);
          }};
}

}  // namespace feedrate
