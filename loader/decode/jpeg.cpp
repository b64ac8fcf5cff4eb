#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <utility>

// clang-format off: jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "loader/bad_file.h"
#include "loader/decode/codec.h"

namespace feedrate {
namespace {

// Real progressive files have about ten scans, and each one walks the whole image.
constexpr int kMaxScans = 500;
// A table that happens to begin so only costs a new decoder.
constexpr std::uint8_t kStale = 255;

std::string wrong_precision(int bits) {
  return fmt::format("it is a {}-bit JPEG, and only 8-bit ones are read", bits);
}

class JpegCodec final : public Codec {
 public:
  JpegCodec() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    progress_.progress_monitor = limit_scans;
  }
  ~JpegCodec() override { jpeg_destroy_decompress(&info_); }

  ImageHeader open(Bytes file) override {
    // Making a decoder takes a sixth of a small image's time, so the last one is tried first.
    if (!std::exchange(reusable_, false) || !read_header_again(file)) {
      guarded([&] {
        jpeg_destroy_decompress(&info_);
        jpeg_create_decompress(&info_);
        info_.progress = &progress_;
        jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
      });
      read_header(file);
    }
    if (info_.data_precision != 8) {
      throw BadFile(wrong_precision(info_.data_precision));
    }
    // Stray bytes may follow the end marker, which cannot occur inside a scan.
    const Bytes rest(info_.src->next_input_byte, info_.src->bytes_in_buffer);
    has_end_ = (rest.size() >= 2 && rest.end()[-2] == 0xff && rest.back() == JPEG_EOI) ||
               memmem(rest.data(), rest.size(), "\xff\xd9", 2) != nullptr;
    if (!has_end_ && (info_.progressive_mode != 0 || info_.arith_code != 0)) {
      throw BadFile(kTruncated);
    }
    return {.size = {.width = static_cast<int>(info_.image_width),
                     .height = static_cast<int>(info_.image_height)},
            .max_shrink = 8,
            .exif = exif()};
  }

  void decode(Rect region, int shrink, Image& out) override {
    const bool inks = info_.num_components == 4;
    info_.out_color_space = inks ? JCS_CMYK : JCS_RGB;
    info_.scale_num = 1;
    info_.scale_denom = shrink;
    guarded([&] { jpeg_start_decompress(&info_); });

    Rect area{.width = static_cast<int>(info_.output_width),
              .height = static_cast<int>(info_.output_height)};
    // A file without its end is decoded whole, so that the crop does not decide if it fails.
    if (has_end_ && usual_sampling()) {
      area = skip_to(region);
    }
    out.reset(area);
    if (inks) {
      read_inks(out);
    } else {
      read_rgb(out);
    }
    reusable_ = info_.progressive_mode == 0 && usual_sampling();
  }

 private:
  static constexpr const char* kTruncated = "the JPEG is truncated";

  // libjpeg reports errors by a jump, so `call` may hold nothing with a destructor.
  template <class Call>
  void guarded(Call call) {
    if (setjmp(jump_) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      throw BadFile(cause());
    }
    call();
  }

  void read_header(Bytes file) {
    ran_out_ = false;
    guarded([&] {
      jpeg_mem_src(&info_, file.data(), file.size());
      jpeg_read_header(&info_, TRUE);
    });
  }

  // A decoder keeps its tables, and a Motion JPEG frame has none of its own, so its pixels would
  // depend on what this worker decoded before. Each table gets a mark that reading one erases.
  bool read_header_again(Bytes file) {
    jpeg_abort_decompress(&info_);
    each_table([](auto& first) { first = kStale; });
    read_header(file);
    bool fresh = true;
    each_table([&](const auto& first) { fresh &= first != kStale; });
    return fresh;
  }

  void each_table(const auto& visit) {
    for (JQUANT_TBL* table : info_.quant_tbl_ptrs) {
      if (table != nullptr) {
        visit(table->quantval[0]);
      }
    }
    for (const auto* tables : {&info_.dc_huff_tbl_ptrs, &info_.ac_huff_tbl_ptrs}) {
      for (JHUFF_TBL* table : *tables) {
        if (table != nullptr) {
          visit(table->bits[0]);
        }
      }
    }
  }

  static void fail(j_common_ptr info) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    std::longjmp(static_cast<JpegCodec*>(info->client_data)->jump_, 1);
  }

  // After these warnings libjpeg makes up pixels. Stray bytes between markers are harmless.
  static void warn(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    static_cast<JpegCodec*>(info->client_data)->ran_out_ |= code == JWRN_JPEG_EOF;
    if (level < 0 &&
        (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE)) {
      fail(info);
    }
  }

  static void limit_scans(j_common_ptr info) {
    if (static_cast<JpegCodec*>(info->client_data)->info_.input_scan_number > kMaxScans) {
      info->err->msg_code = JERR_BAD_SCAN_SCRIPT;
      fail(info);
    }
  }

  std::string cause() {
    if (errors_.msg_code == JERR_BAD_SCAN_SCRIPT) {
      return fmt::format("the JPEG has more than {} scans", kMaxScans);
    }
    if (errors_.msg_code == JERR_BAD_PRECISION) {
      return wrong_precision(errors_.msg_parm.i[0]);
    }
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), text.data());
    const bool ran_out = ran_out_ || errors_.msg_code == JWRN_HIT_MARKER;
    return fmt::format("{} ({})", ran_out ? kTruncated : "the JPEG is damaged", text.data());
  }

  Bytes exif() const {
    for (auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      if (marker->data_length >= 4 && std::memcmp(marker->data, "Exif", 4) == 0) {
        return {marker->data, marker->data_length};
      }
    }
    return {};
  }

  // 4:4:4, 4:2:2, 4:2:0 and grey: the layouts for which partial decoding is exact.
  bool usual_sampling() const {
    const std::span components(info_.comp_info, info_.num_components);
    const int across = components.front().h_samp_factor;
    return across <= 2 && components.front().v_samp_factor <= across &&
           std::ranges::all_of(components.subspan(1), [](const auto& component) {
             return component.h_samp_factor == 1 && component.v_samp_factor == 1;
           });
  }

  // Chroma is interpolated from its neighbours, so the outermost columns of a crop are inexact.
  Rect skip_to(Rect region) {
    constexpr int kMargin = 4;
    JDIMENSION left = std::max(region.left - kMargin, 0);
    JDIMENSION width =
        std::min<JDIMENSION>(region.left + region.width + kMargin, info_.output_width) - left;
    guarded([&] {
      jpeg_crop_scanline(&info_, &left, &width);
      jpeg_skip_scanlines(&info_, region.top);
    });
    region.left = static_cast<int>(left);
    region.width = static_cast<int>(width);
    return region;
  }

  void read_rgb(Image& out) {
    const Rect area = out.area();
    rows_.resize(area.height);
    for (int y = 0; y < area.height; ++y) {
      rows_[y] = out.at(area.left, area.top + y);
    }
    guarded([&] {
      for (JDIMENSION done = 0; done < rows_.size();) {
        done += jpeg_read_scanlines(&info_, &rows_[done], rows_.size() - done);
      }
    });
  }

  // Like Pillow, takes the inks to be stored inverted, as Adobe's programs write them.
  void read_inks(Image& out) {
    const Rect area = out.area();
    std::vector<std::uint8_t> inks(area.width * std::size_t{4} + Image::kSlackBytes);
    for (int y = area.top; y < area.top + area.height; ++y) {
      JSAMPROW ink = inks.data();
      guarded([&] { jpeg_read_scanlines(&info_, &ink, 1); });
      std::uint8_t* pixel = out.at(area.left, y);
      for (int x = 0; x < area.width; ++x, ink += 4) {
        for (int channel = 0; channel < kChannels; ++channel) {
          *pixel++ = (ink[channel] * ink[3] + 127) / 255;
        }
      }
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  bool reusable_ = false;
  bool has_end_ = false;
  bool ran_out_ = false;
  std::vector<JSAMPROW> rows_;
};

}  // namespace

std::unique_ptr<Codec> make_jpeg_codec() { return std::make_unique<JpegCodec>(); }

}  // namespace feedrate
