#pragma once

#include <string>
#include <vector>

#include "reports/layout.h"
#include "tuner/comparison.h"

namespace feedrate {

/// Which loader to use: a sentence, and another if converting the data would change the answer.
std::vector<std::string> verdicts_of(const Comparison& comparison);

/// A heading, and a row for each library that ran.
Rows ranking_rows(const Comparison& comparison);

/// The limit, where pixels differ, what did not run, and the comparison's own notes.
std::vector<std::string> remarks_on(const Comparison& comparison);

std::string comparison_text(const Comparison& comparison);
std::string comparison_document(const Comparison& comparison);

}  // namespace feedrate
