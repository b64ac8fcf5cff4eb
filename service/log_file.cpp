#include "service/log_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

namespace feedrate {

void LogFile::write(std::string_view text) {
  constexpr std::size_t kMaxBytes = 64 << 20;
  if (text.empty() || bytes_ > kMaxBytes) {
    return;
  }
  if (bytes_ == 0) {
    std::error_code ignored;
    std::filesystem::create_directories(path_.parent_path(), ignored);
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  }
  bytes_ += text.size();
  std::ignore = ::write(file_.get(), text.data(), text.size());
}

}  // namespace feedrate
