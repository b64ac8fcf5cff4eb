#include "loader/decode/decoder.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "loader/bad_file.h"
#include "loader/decode/jpeg_writer.h"
#include "loader/random.h"
#include "loader/source/generated_photos.h"
#include "tests/support/errors.h"

namespace feedrate::testing {
namespace {

using ::testing::HasSubstr;
using File = std::vector<std::uint8_t>;

Image decoded(const File& file, Rect region, int shrink = 1) {
  Decoder decoder({});
  decoder.open(file);
  Image image;
  decoder.decode(region, shrink, image);
  return image;
}

bool same_in(Rect region, const Image& one, const Image& other) {
  for (int y = region.top; y < region.top + region.height; ++y) {
    if (!std::equal(one.at(region.left, y), one.at(region.left + region.width, y),
                    other.at(region.left, y))) {
      return false;
    }
  }
  return true;
}

Image noise(Size size, Random& random) {
  Image image;
  image.reset(size);
  std::generate_n(image.data(), image.bytes(), [&] { return random.below(256); });
  return image;
}

constexpr Rect kWhole{.width = 120, .height = 90};
File photo(const JpegStyle& style = {}) {
  return encode_jpeg(generated_photo({.width = 120, .height = 90}, 1), style);
}

TEST(Jpeg, ARegionEqualsThatPartOfAWholeDecode) {
  Random random(Purpose::kGeneration, {1});
  const std::vector<Size> samplings{{1, 1}, {2, 1}, {2, 2}, {1, 2}, {4, 1}, {3, 1}, {4, 2}};
  for (int round = 0; round < 2000; ++round) {
    const Size size{.width = 1 + random.below(150), .height = 1 + random.below(150)};
    const File file =
        encode_jpeg(noise(size, random), {.sampling = samplings[round % samplings.size()],
                                          .progressive = random.below(4) == 0,
                                          .restart_rows = random.below(2)});
    const int shrink = 1 << random.below(4);
    const Rect whole{.width = (size.width + shrink - 1) / shrink,
                     .height = (size.height + shrink - 1) / shrink};
    Rect region{.left = random.below(whole.width), .top = random.below(whole.height)};
    region.width = 1 + random.below(whole.width - region.left);
    region.height = 1 + random.below(whole.height - region.top);
    ASSERT_TRUE(same_in(region, decoded(file, region, shrink), decoded(file, whole, shrink)))
        << "round " << round;
  }
}

TEST(Jpeg, DecodesLittleMoreThanTheRegion) {
  const Rect area = decoded(photo(), {.left = 50, .top = 40, .width = 20, .height = 10}).area();
  EXPECT_EQ(area.height, 10);
  EXPECT_LT(area.width, 50);
}

TEST(Jpeg, AcceptsStrayBytesAndAMissingEndMarker) {
  const File clean = photo();
  File between = clean;
  between.insert(between.begin() + 20, {1, 2, 3});
  File after = clean;
  after.insert(after.end(), 100, 7);
  for (const File& file : {between, after, File(clean.begin(), clean.end() - 2)}) {
    EXPECT_TRUE(same_in(kWhole, decoded(file, kWhole), decoded(clean, kWhole)));
  }
}

TEST(Jpeg, ATruncatedFileFailsWhateverTheCrop) {
  for (const bool progressive : {false, true}) {
    const File whole = photo({.progressive = progressive});
    for (std::ptrdiff_t kept = 2; kept < std::ssize(whole) - 10; kept += 97) {
      const File cut(whole.begin(), whole.begin() + kept);
      EXPECT_THAT(error_of<BadFile>([&] { decoded(cut, {.width = 8, .height = 8}); }),
                  HasSubstr("truncated"))
          << kept;
    }
  }
}

TEST(Decoder, SurvivesDamageAndThenDecodesAsBefore) {
  const File clean = photo();
  Random random(Purpose::kGeneration, {2});
  Decoder decoder({.max_pixels = 1'000'000});
  Image image;
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    File file = clean;
    file[random.below(700)] = random.below(256);
    try {
      const Size size = decoder.open(file).size;
      decoder.decode({.width = size.width, .height = size.height}, 1, image);
    } catch (const BadFile&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
  decoder.open(clean);
  decoder.decode(kWhole, 1, image);
  EXPECT_TRUE(same_in(kWhole, image, decoded(clean, kWhole)));
}

File without_segments(File file, std::uint8_t marker) {
  for (auto at = file.begin() + 2; at[1] != 0xda;) {
    const auto end = at + 2 + (at[2] << 8) + at[3];
    at = at[1] == marker ? file.erase(at, end) : end;
  }
  return file;
}

TEST(Jpeg, PixelsDoNotDependOnTheFileBefore) {
  File odd_codes = photo({.quality = 50});
  const auto table = std::ranges::search(odd_codes, File{0xff, 0xc4}).begin();
  std::swap(table[22], table[23]);
  const std::vector<File> files{photo(),
                                photo({.quality = 30, .sampling = {1, 1}}),
                                photo({.progressive = true}),
                                photo({.restart_rows = 1}),
                                odd_codes,
                                without_segments(photo(), 0xc4),
                                without_segments(photo(), 0xdb)};
  Random random(Purpose::kGeneration, {3});
  Decoder decoder({});
  Image image;
  for (int round = 0; round < 400; ++round) {
    const File& file = files[random.below(files.size())];
    const int shrink = 1 << random.below(3);
    const Rect region{.left = random.below(20), .top = random.below(12), .width = 9, .height = 9};
    const auto decode = [&] {
      decoder.open(file);
      decoder.decode(region, shrink, image);
    };
    if (&file == &files.back()) {
      ASSERT_THROW(decode(), BadFile);
    } else {
      decode();
      ASSERT_TRUE(same_in(region, image, decoded(file, region, shrink))) << "round " << round;
    }
  }
}

TEST(Decoder, RefusesTooManyPixelsFromTheHeader) {
  File file = photo();
  const auto frame = std::ranges::search(file, File{0xff, 0xc0}).begin();
  std::ranges::copy(File{0x4d, 0x0b, 0x4d, 0x0b}, frame + 5);  // 19,723 squared is 389 million
  EXPECT_THAT(error_of<BadFile>([&] { Decoder({}).open(file); }), HasSubstr("--max-pixels"));
  EXPECT_EQ(Decoder({.max_pixels = 400'000'000}).open(file).size.width, 19723);
}

TEST(Decoder, NamesWhatItDoesNotRead) {
  const auto cause = [](std::string_view text) {
    return error_of<BadFile>([&] { Decoder({}).open(File(text.begin(), text.end())); });
  };
  EXPECT_THAT(cause(""), HasSubstr("empty"));
  EXPECT_THAT(cause("GIF89a"), HasSubstr("a GIF"));
  EXPECT_THAT(cause("<!DOCTYPE html>"), HasSubstr("HTML"));
  EXPECT_THAT(cause("BM"), HasSubstr("truncated"));
}

}  // namespace
}  // namespace feedrate::testing
