#include "loader/tools/shrinker.h"

#include <algorithm>
#include <cmath>

#include "loader/decode/jpeg_writer.h"

namespace feedrate {

std::vector<std::uint8_t> Shrinker::shrink(Decoder& decoder, const ImageHeader& header,
                                           bool upright, std::vector<Box>& boxes) {
  const auto [width, height] = header.size;
  const double scale = std::min(1.0, 1.0 * max_side_ / std::max(width, height));
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * scale)));
  };
  const Size size{.width = scaled(width), .height = scaled(height)};
  JpegStyle style{.quality = quality_};
  if (!upright) {
    style.exif.assign(header.exif.begin(), header.exif.end());
  }
  Random unused(Purpose::kAugmentation, {});
  const Plan plan = make_plan({Resize{size}}, header.size, unused);
  const auto [region, shrink] = painter_.prepare(plan, header.max_shrink);
  decoder.decode(region, shrink, painter_.source());
  small_.reset(size);
  painter_.paint(plan, small_.data());
  for (Box& box : boxes) {
    for (std::size_t side = 0; side < box.corners.size(); ++side) {
      box.corners.at(side) *=
          static_cast<float>(side % 2 == 0 ? 1.0 * size.width / width : 1.0 * size.height / height);
    }
  }
  return encode_jpeg(small_, style);
}

}  // namespace feedrate
