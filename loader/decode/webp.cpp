#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

#include "loader/bad_file.h"
#include "loader/decode/codec.h"

namespace feedrate {
namespace {

constexpr const char* kDamaged = "the WebP is truncated or damaged";

// An animation gives its first frame, as in Pillow.
class WebpCodec final : public Codec {
 public:
  ImageHeader open(Bytes file) override {
    const WebPData data{.bytes = file.data(), .size = file.size()};
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                           WebPDemuxDelete);
    WebPIterator frame;
    if (!demuxer || WebPDemuxGetFrame(demuxer.get(), 1, &frame) == 0) {
      throw BadFile(kDamaged);
    }
    canvas_ = {.width = static_cast<int>(WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_WIDTH)),
               .height = static_cast<int>(WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_HEIGHT))};
    area_ = {.left = frame.x_offset,
             .top = frame.y_offset,
             .width = frame.width,
             .height = frame.height};
    frame_ = {frame.fragment.bytes, frame.fragment.size};
    return {.size = canvas_, .exif = exif(*demuxer)};
  }

  void decode(Rect /*region*/, int /*shrink*/, Image& out) override {
    out.reset(canvas_);
    if (Size{.width = area_.width, .height = area_.height} != canvas_) {
      std::fill_n(out.data(), out.bytes(), 0);
    }
    std::uint8_t* corner = out.at(area_.left, area_.top);
    if (WebPDecodeRGBInto(frame_.data(), frame_.size(), corner, out.data() + out.bytes() - corner,
                          static_cast<int>(out.row_bytes())) == nullptr) {
      throw BadFile(kDamaged);
    }
  }

 private:
  static Bytes exif(const WebPDemuxer& demuxer) {
    WebPChunkIterator found;
    if (WebPDemuxGetChunk(&demuxer, "EXIF", 1, &found) == 0) {
      return {};
    }
    return {found.chunk.bytes, found.chunk.size};
  }

  Size canvas_;
  Rect area_;
  Bytes frame_;
};

}  // namespace

std::unique_ptr<Codec> make_webp_codec() { return std::make_unique<WebpCodec>(); }

}  // namespace feedrate
