#include "loader/storage/read_file.h"

#include <fmt/format.h>

#include "loader/bad_file.h"
#include "loader/storage/open_file.h"

namespace feedrate {

std::span<const std::uint8_t> read_file(const std::string& path, std::vector<std::uint8_t>& buffer,
                                        std::size_t max_bytes) {
  const OpenFile file(path);
  const std::size_t size = file.size();
  if (size > max_bytes) {
    throw BadFile(fmt::format("it has {} bytes, and the limit is {}", size, max_bytes));
  }
  if (buffer.size() < size) {
    buffer.resize(size);
  }
  file.read(0, {buffer.data(), size});
  return {buffer.data(), size};
}

}  // namespace feedrate
