#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "loader/source/sample_index.h"

namespace feedrate {

struct Scan {
  SampleIndex index;
  /// A sentence for each kind of thing that was left out or will not load.
  std::vector<std::string> notes;
};

/// Lists `root/<class>/**/<image>` with the order and labels of torchvision's ImageFolder.
/// `classes`, if given, fixes the labels, so that one split's can be used for another. A folder
/// whose images are in no class folder is read unlabelled. Throws std::invalid_argument.
Scan scan_class_folders(const std::filesystem::path& root,
                        const std::vector<std::string>& classes = {});

}  // namespace feedrate
