#pragma once

#include <stdexcept>

namespace feedrate {

/// A sample's file cannot be read or decoded. Like all wrong input, it is an invalid_argument.
class BadFile : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace feedrate
