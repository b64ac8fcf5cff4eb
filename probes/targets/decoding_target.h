#pragma once

#include <vector>

#include "loader/index/sample_index.h"
#include "loader/options.h"
#include "loader/transform/painter.h"
#include "probes/records/target.h"

namespace feedrate {

/// The limit of any loader that reads these files: it decodes the regions that the transforms
/// would need, from memory and on every core, and does nothing else.
class DecodingTarget final : public Target {
 public:
  /// Every file of `index` must be good. It keeps a spread of them in memory.
  DecodingTarget(const SampleIndex& index, const LoaderOptions& options, int threads);

  Outcome probe(const Request& request) override;

 private:
  struct Crop {
    std::size_t file;
    Painter::Need need;
  };

  DecodeOptions decoding_;
  int threads_;
  std::vector<std::vector<std::uint8_t>> files_;
  std::vector<Crop> crops_;
  std::size_t next_ = 0;
};

}  // namespace feedrate
