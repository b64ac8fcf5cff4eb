#pragma once

#include <string>

#include "tuner/comparison.h"
#include "tuner/study.h"

namespace feedrate {

/// One HTML file that loads nothing else. The study need not be finished.
/// A `served` one links to the server's other pages.
std::string report_page(const Study& study, bool served = false);

std::string comparison_page(const Comparison& comparison);

}  // namespace feedrate
