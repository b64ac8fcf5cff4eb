#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <new>
#include <string>

#include "loader/bad_file.h"
#include "loader/decode/codec.h"

namespace feedrate {
namespace {

class PngCodec final : public Codec {
 public:
  ~PngCodec() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  ImageHeader open(Bytes file) override {
    png_destroy_read_struct(&png_, &info_, nullptr);
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    unread_ = file;
    png_bytep exif = nullptr;
    png_uint_32 exif_bytes = 0;
    guarded([&] {
      png_set_read_fn(png_, this, read);
      png_read_info(png_, info_);
      png_get_eXIf_1(png_, info_, &exif_bytes, &exif);
    });
    size_ = {.width = static_cast<int>(png_get_image_width(png_, info_)),
             .height = static_cast<int>(png_get_image_height(png_, info_))};
    return {.size = size_, .exif = {exif, exif_bytes}};
  }

  // Like Pillow, drops alpha without blending and applies no gamma.
  void decode(Rect /*region*/, int /*shrink*/, Image& out) override {
    out.reset(size_);
    guarded([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < size_.height; ++y) {
          png_read_row(png_, out.at(0, y), nullptr);
        }
      }
    });
  }

 private:
  // libpng reports errors by a jump, so `call` may hold nothing with a destructor.
  template <class Call>
  void guarded(Call call) {
    if (setjmp(png_jmpbuf(png_)) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      throw BadFile("the PNG is damaged (" + cause_ + ")");
    }
    call();
  }

  static void fail(png_structp png, png_const_charp message) {
    static_cast<PngCodec*>(png_get_error_ptr(png))->cause_ = message;
    png_longjmp(png, 1);
  }

  static void ignore(png_structp /*png*/, png_const_charp /*warning*/) {}

  static void read(png_structp png, png_bytep out, std::size_t bytes) {
    Bytes& unread = static_cast<PngCodec*>(png_get_io_ptr(png))->unread_;
    if (bytes > unread.size()) {
      png_error(png, "truncated");
    }
    std::copy_n(unread.begin(), bytes, out);
    unread = unread.subspan(bytes);
  }

  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  Bytes unread_;
  Size size_;
  std::string cause_;
};

}  // namespace

std::unique_ptr<Codec> make_png_codec() { return std::make_unique<PngCodec>(); }

}  // namespace feedrate
