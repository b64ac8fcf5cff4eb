#include "loader/storage/storage.h"

#include <algorithm>

#include "loader/bad_file.h"
#include "loader/storage/location.h"
#include "loader/storage/open_file.h"
#include "loader/storage/read_file.h"
#include "loader/storage/remote.h"
#include "loader/system/threads.h"

namespace feedrate {
namespace {

constexpr std::size_t kLocalBlockBytes = 1 << 20;
constexpr std::size_t kRemoteBlockBytes = 8 << 20;

}  // namespace

FileInfo stat_file(const std::string& location) {
  if (is_url(location)) {
    return remote::stat(location);
  }
  const OpenFile file(location);
  return {.location = location, .size = file.size(), .version = file.version()};
}

std::optional<FileInfo> find_file(const std::string& location) try {
  return stat_file(location);
} catch (const BadFile&) {
  return std::nullopt;
} catch (const StorageError& error) {
  if (!error.refused) {
    throw;
  }
  return std::nullopt;
}

void read_part(const std::string& location, std::uint64_t version, std::uint64_t offset,
               std::span<std::uint8_t> out) {
  if (is_url(location)) {
    remote::read_part(location, version, offset, out);
    return;
  }
  const OpenFile file(location);
  if (file.version() != version) {
    throw_changed(location);
  }
  file.read(offset, out);
}

std::span<const std::uint8_t> read_whole(const std::string& location, std::uint64_t version,
                                         std::vector<std::uint8_t>& buffer) {
  return is_url(location) ? remote::read_whole(location, version, buffer)
                          : read_file(location, buffer);
}

void stream_file(const FileInfo& file, const std::function<void(std::string_view)>& sink) {
  if (!file.ranged) {
    remote::stream(file.location, file.version, sink);
    return;
  }
  std::vector<std::uint8_t> block(std::min<std::uint64_t>(
      file.size, is_url(file.location) ? kRemoteBlockBytes : kLocalBlockBytes));
  for (std::uint64_t at = 0; at < file.size; at += block.size()) {
    check_cancelled();
    block.resize(std::min<std::uint64_t>(block.size(), file.size - at));
    read_part(file.location, file.version, at, block);
    sink({reinterpret_cast<const char*>(block.data()), block.size()});
  }
}

// Pages come one after another, so the folders at the top are listed side by side.
std::vector<FileInfo> list_objects(const std::string& prefix) {
  constexpr std::size_t kMostFolders = 25'000;
  std::vector<std::string> folders;
  std::vector<FileInfo> all = remote::list(prefix, &folders);
  if (folders.size() > kMostFolders) {
    all.clear();
    folders = {prefix};
  }
  std::vector<std::vector<FileInfo>> found(folders.size());
  for_each_parallel(folders.size(), kOpeningThreads,
                    [&](std::size_t folder) { found[folder] = remote::list(folders[folder]); });
  for (auto& files : found) {
    std::ranges::move(std::exchange(files, {}), std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &FileInfo::location);
  return all;
}

}  // namespace feedrate
