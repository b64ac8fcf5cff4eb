#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loader/system/process.h"
#include "probes/ranks/launch.h"

namespace feedrate {

/// Makes this process rank 0 of `size` on this node. The others are this program again, with the
/// same `arguments`, and they meet on the loopback address. They end with this object.
class LocalRanks {
 public:
  LocalRanks(int size, const std::vector<std::string>& arguments);
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;
  ~LocalRanks();

  const Launch& launch() const { return launch_; }

 private:
  Launch launch_;
  std::vector<std::unique_ptr<Process>> others_;
};

}  // namespace feedrate
