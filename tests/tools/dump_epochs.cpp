// dump-epochs CONFIG EPOCHS: writes each batch as four int64 sizes, its labels and its pixels.
#include <cstdio>
#include <exception>
#include <string>

#include "loader/device/loader.h"

int main(int /*count*/, char** arguments) try {
  auto loader = feedrate::Loader::from_config(arguments[1]);
  for (int epoch = 0; epoch < std::stoi(arguments[2]); ++epoch) {
    for (const auto& [images, labels] : loader) {
      std::fwrite(images.sizes().data(), sizeof(std::int64_t), 4, stdout);
      std::fwrite(labels.const_data_ptr(), 1, labels.nbytes(), stdout);
      std::fwrite(images.contiguous().const_data_ptr(), 1, images.nbytes(), stdout);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
