// feedrate-probe PARENT: answers a line of JSON on its input with one on its output.
#include <ATen/Parallel.h>
#include <unistd.h>

#include <iostream>
#include <random>

#include "probes/records/json.h"
#include "probes/targets/loader_target.h"
#include "probes/targets/openmp_mark.h"
#include "probes/training/prober.h"

namespace feedrate {
namespace {

void serve(pid_t parent) {
  close_descriptors_from(kProbeFirstUnusedFd);
  at::get_num_threads();  // starts OpenMP
  remove_openmp_mark(getpid());
  exit_with_parent(parent, STDIN_FILENO);
  // A random start keeps a new process off the samples that an earlier one brought into the cache.
  Prober prober(Json::parse(SharedMemory(Descriptor(kProbeJobFd)).text()),
                std::make_shared<SampleIndex>(SharedMemory(Descriptor(kProbeIndexFd))),
                std::random_device()());
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << to_line(prober.probe(Json::parse(line))) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace feedrate

int main(int count, char** arguments) try {
  if (count != 2) {
    std::cerr << "feedrate-probe is started by feedrate; see `feedrate measure --help`\n";
    return 2;
  }
  feedrate::serve(std::stoi(arguments[1]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
