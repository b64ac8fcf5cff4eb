#include "loader/system/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "loader/system/clock.h"
#include "loader/system/descriptor.h"

namespace feedrate {

std::string Exit::describe() const {
  if (signal) {
    return fmt::format("was killed by signal {} ({})", *signal, strsignal(*signal));
  }
  return code ? fmt::format("exited with status {}", *code) : "ended";
}

Process::Process(const std::vector<std::string>& arguments, const std::map<int, int>& descriptors)
    : parent_(getpid()) {
  // Copies above every target number, so that one dup2 cannot overwrite another's source.
  std::map<int, Descriptor> copies;
  for (const auto& [theirs, ours] : descriptors) {
    copies[theirs] = Descriptor(fcntl(ours, F_DUPFD_CLOEXEC, descriptors.rbegin()->first + 1));
    if (!copies[theirs]) {
      throw_errno("start " + arguments.front());
    }
  }
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, copy] : copies) {
    posix_spawn_file_actions_adddup2(&actions, copy.get(), theirs);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(&pid_, argv.front(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    throw_errno("start " + arguments.front());
  }
}

Process::~Process() {
  if (getpid() == parent_) {
    send(SIGKILL);
    // Bounded, because a process stuck on a dead file server cannot be collected.
    wait(2);
  }
}

std::optional<Exit> Process::wait(double seconds) {
  const double deadline = now_seconds() + seconds;
  for (useconds_t pause = 50; !exit_; pause = std::min(2 * pause, useconds_t{5000})) {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      exit_ = Exit{};
    } else if (info.si_pid != 0) {
      // While it is uncollected its number cannot be reused, so the group is still its own.
      send(SIGKILL);
      waitpid(pid_, nullptr, 0);
      exit_ = info.si_code == CLD_EXITED ? Exit{.code = info.si_status}
                                         : Exit{.signal = info.si_status};
    } else if (now_seconds() >= deadline) {
      break;
    } else {
      usleep(pause);
    }
  }
  return exit_;
}

void Process::send(int signal) {
  if (!exit_) {
    kill(-pid_, signal);
  }
}

std::filesystem::path companion_program(const std::string& name) {
  // The program itself has no name in the dynamic linker's list.
  Dl_info info{};
  link_map* library = nullptr;
  dladdr1(reinterpret_cast<void*>(&companion_program), &info, reinterpret_cast<void**>(&library),
          RTLD_DL_LINKMAP);
  const bool in_library = library != nullptr && *library->l_name != '\0';
  const auto here = (in_library ? std::filesystem::weakly_canonical(library->l_name)
                                : std::filesystem::read_symlink("/proc/self/exe"))
                        .parent_path();
  for (const auto& folder : {here, here / "../bin", std::filesystem::path(FEEDRATE_PROGRAM_DIR)}) {
    if (access((folder / name).c_str(), R_OK) == 0) {
      return folder / name;
    }
  }
  throw std::runtime_error(
      fmt::format("cannot find the program {} in {} or {}; build it, or copy it there", name,
                  here.string(), FEEDRATE_PROGRAM_DIR));
}

void* companion_function(const std::string& module, const char* name) {
  void* loaded = dlopen(companion_program(module).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  if (function == nullptr) {
    throw std::runtime_error(fmt::format("cannot load {}; rebuild feedrate", dlerror()));
  }
  return function;
}

// PR_SET_PDEATHSIG would fire when the spawning thread ends. The pipe alone would stay open in a
// fork of the parent, so the parent's number is watched too.
void exit_with_parent(pid_t parent, int lifeline) {
  std::thread([parent, lifeline] {
    pollfd hangup{.fd = lifeline, .events = 0, .revents = 0};
    while (getppid() == parent && poll(&hangup, 1, 500) <= 0) {
    }
    _exit(0);
  }).detach();
}

}  // namespace feedrate
