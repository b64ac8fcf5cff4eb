#pragma once

#include "loader/tools/pack.h"
#include "loader/tools/scan.h"
#include "service/run_study.h"

// Jobs on a data set. They show their progress, and can be interrupted.
namespace feedrate {

SampleIndex open_watched(const LoaderOptions& options, const Listener& listener);

Scan scan_index(const SampleIndex& index, const LoaderOptions& options, const Listener& listener);
Scan scan_data(const LoaderOptions& options, const Listener& listener);

/// One that fails or is interrupted removes what it wrote.
Packed pack_index(const SampleIndex& index, const LoaderOptions& options, const PackOptions& how,
                  const Listener& listener);
Packed pack_data(const LoaderOptions& options, const PackOptions& how, const Listener& listener);

}  // namespace feedrate
