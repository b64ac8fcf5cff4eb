#include <gmock/gmock.h>

#include "loader/options_json.h"
#include "loader/transform/transforms_json.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace feedrate::testing {
namespace {

using ::testing::HasSubstr;

class Config : public ::testing::Test {
 protected:
  LoaderOptions read(const std::string& text) const {
    return read_config(folder.write("c.json", text));
  }

  std::string error_with(const std::string& pointer, const nlohmann::json& value) const {
    auto changed = document;
    changed[nlohmann::json::json_pointer(pointer)] = value;
    return error_of([&] { read(changed.dump()); });
  }

  Scratch folder;
  nlohmann::json document{{"format", 1},
                          {"config", {{"workers", 3}}},
                          {"workload", {{"loader", {{"data", "photos"}}}}}};
};

TEST_F(Config, KeepsEveryOption) {
  const LoaderOptions options{
      .data = "/data",
      .classes = {"b", "a"},
      .transforms = {Resize{40}, Resize{Size{50, 60}}, RandomCrop{{30, 20}, 4},
                     RandomResizedCrop{{9, 8}, {0.5, 0.9}}, CenterCrop{{5, 6}}, Flip{0.2, true},
                     ColorJitter{0.1, 0.2, 0.3, 0.4}, Normalize{}, Cutout{0.9}},
      .settings = {5, 7, 9, true},
      .sampling = {false, true, ~std::uint64_t{0}},
      .output = {DataType::kBFloat16, true, "cuda:1"},
      .decoding = {true, 5},
      .faults = {true, 2.5}};
  document["config"] = options.settings;
  document["workload"]["loader"] = options;
  const LoaderOptions again = read(document.dump());
  EXPECT_EQ(nlohmann::json(again), nlohmann::json(options));
  EXPECT_EQ(nlohmann::json(again.settings), nlohmann::json(options.settings));
  EXPECT_EQ(std::get<Size>(std::get<Resize>(again.transforms[1]).size), (Size{50, 60}));
}

TEST_F(Config, IsReadAsEditorsSaveIt) {
  const LoaderOptions options =
      read("\xef\xbb\xbf// tuned on node 7\r\n" + document.dump(2) + "\r\n");
  EXPECT_EQ(options.settings.workers, 3);
  EXPECT_EQ(options.data, folder / "photos");
}

TEST_F(Config, NamesWhatIsWrong) {
  EXPECT_THAT(error_with("/format", 2), HasSubstr("upgrade"));
  EXPECT_THAT(error_with("/config/workers", 2.5), HasSubstr("'workers' in config cannot be 2.5"));
  EXPECT_THAT(error_with("/config/workers", "4"), HasSubstr("'workers'"));
  EXPECT_THAT(error_with("/config/workers", -1), HasSubstr("workers must be from 0"));
  EXPECT_THAT(error_with("/config/batch_size", 4294967297), HasSubstr("'batch_size'"));
  EXPECT_THAT(error_with("/config/num_workers", 4), HasSubstr("no field 'num_workers'"));
  EXPECT_THAT(error_with("/workload/loader/dtype", "float64"), HasSubstr("bfloat16"));
  EXPECT_THAT(error_with("/workload/loader/seed", -1), HasSubstr("'seed'"));
  EXPECT_THAT(error_of([&] { read("{\"format\": 1,"); }), HasSubstr("c.json"));
  EXPECT_THAT(error_of([&] { read(std::string(100'000, '[')); }), HasSubstr("levels deep"));
  EXPECT_THAT(error_of([&] { read_config(folder / "gone.json"); }), HasSubstr("No such file"));
}

TEST(Transforms, NameWhatIsWrong) {
  const auto error = [](const char* text) {
    return error_of([&] { validate(parse_transforms(text, 224)); });
  };
  EXPECT_THAT(error("test"), HasSubstr("train, eval, none"));
  EXPECT_THAT(error(R"([{"op": "rotate"}])"), HasSubstr("center_crop"));
  EXPECT_THAT(error(R"([{"op": "center_crop"}])"), HasSubstr("size must be"));
  EXPECT_THAT(error(R"([{"op": "flip", "prob": 1}])"), HasSubstr("no field 'prob'"));
  EXPECT_THAT(error(R"([{"op": "normalize", "mean": [123, 116, 103]}])"),
              HasSubstr("scale of 0 to 1"));
  EXPECT_THAT(error(R"([{"op": "normalize"}, {"op": "resize", "size": 9}])"),
              HasSubstr("to the end"));
}

}  // namespace
}  // namespace feedrate::testing
