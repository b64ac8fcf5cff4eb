#include "service/local_ranks.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>

#include "loader/system/descriptor.h"

namespace feedrate {

LocalRanks::LocalRanks(int size, const std::vector<std::string>& arguments)
    : launch_{.size = size, .address = "127.0.0.1", .hosts = true} {
  // The TCPStore closes it.
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (listener < 0 || bind(listener, generic, length) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &length) != 0) {
    throw_errno("listen for the other ranks");
  }
  launch_.socket = listener;
  launch_.port = ntohs(address.sin_port);

  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const auto set = [](const char* name, int value) {
    setenv(name, std::to_string(value).c_str(), 1);
  };
  set("WORLD_SIZE", size);
  set("LOCAL_WORLD_SIZE", size);
  set("MASTER_PORT", launch_.port);
  setenv("MASTER_ADDR", launch_.address.c_str(), 1);
  setenv("TORCHELASTIC_USE_AGENT_STORE", "True", 1);  // a command's own group may use the store too
  // Counting down leaves this process, and a command that it starts, with rank 0's variables.
  // Rank 0 reports what goes wrong on any rank.
  for (int rank = size - 1; rank >= 0; --rank) {
    set("RANK", rank);
    set("LOCAL_RANK", rank);
    if (rank > 0) {
      others_.push_back(std::make_unique<Process>(
          command, std::map<int, int>{{0, nothing.get()}, {1, nothing.get()}, {2, nothing.get()}}));
    }
  }
}

// They have only their probes to stop, and their files to write.
LocalRanks::~LocalRanks() {
  for (const auto& other : others_) {
    if (std::uncaught_exceptions() > 0) {
      other->send(SIGTERM);
    }
  }
  for (const auto& other : others_) {
    other->wait(5);
  }
}

}  // namespace feedrate
