#pragma once

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace feedrate {

/// LLVM's OpenMP, which LibTorch may load, marks its process with a file in /dev/shm that only a
/// clean exit removes. It is there to notice a second copy of the library being loaded.
inline void remove_openmp_mark(pid_t pid) {
  shm_unlink(fmt::format("/__KMP_REGISTERED_LIB_{}_{}", pid, getuid()).c_str());
}

}  // namespace feedrate
