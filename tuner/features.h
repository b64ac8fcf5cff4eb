#pragma once

#include <Eigen/Core>
#include <span>

#include "tuner/grid.h"

namespace feedrate {

/// A row for each point: numbers on a log scale from 0 to 1, and a column for each word.
Eigen::MatrixXd features_of(const Grid& grid, std::span<const Point> points);

}  // namespace feedrate
