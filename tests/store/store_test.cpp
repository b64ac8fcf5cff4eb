#include "store/file_store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tuner/study_json.h"

namespace feedrate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Study study(const std::string& uid, const std::string& machine = "aaaa11112222",
            const std::string& host = "node1") {
  return {.uid = uid,
          .machine = {.fingerprint = machine, .host = host, .gpus = {{"GPU", 16}}},
          .workload = {.fingerprint = "w",
                       .target = "builtin",
                       .subject = "/it's; --",
                       .details = R"({"a":1})"},
          .space = {parse_parameter("x", "1,2.5,word,true")}};
}

class Stores : public ::testing::Test {
 protected:
  std::vector<Study> studies(const StudyFilter& filter = {}) const {
    std::vector<Study> found;
    FileStore::open_existing(file)->each_study(filter, [&](Study each) {
      found.push_back(std::move(each));
      return true;
    });
    return found;
  }

  std::vector<std::string> uids(const StudyFilter& filter) const {
    std::vector<std::string> found;
    std::ranges::transform(studies(filter), std::back_inserter(found), &Study::uid);
    return found;
  }

  std::string opening_error() const {
    return error_of<std::runtime_error>([&] { FileStore::open(file); });
  }

  Scratch folder;
  std::filesystem::path file = folder / "new/store.db";
};

TEST_F(Stores, KeepAStudyAsItGrows) {
  Study saved = study("a");
  saved.trials.push_back(
      {.config = {{"x", 2.5}},
       .outcome = Measurement{.samples = 3, .seconds = 2, .time = {.read_seconds = 0.1}}});
  const auto id = FileStore::open(file)->save(saved).id;
  saved.trials.push_back({.phase = Trial::Phase::kConfirmation,
                          .outcome = Failure{.kind = Failure::Kind::kHang, .message = "late"}});
  saved.status = Study::Status::kFinished;
  saved.result = Result{.tuned = {.samples_per_second = 1.5, .interval = Interval{1, 2}},
                        .bottleneck = Bottleneck::kStorage};
  EXPECT_EQ(FileStore::open(file)->save(saved).id, id);

  ASSERT_EQ(studies().size(), 1U);
  EXPECT_EQ(Json(studies().front()), Json(saved));
  EXPECT_EQ(studies().front().space.front().values, saved.space.front().values);
  EXPECT_EQ(Json(FileStore::open(file)->trials(id)), Json(saved.trials));
}

TEST_F(Stores, FindStudiesByMachineHostAndStatus) {
  const auto store = FileStore::open(file);
  Study finished = study("b", "aaaa11112222", "node2");
  finished.status = Study::Status::kFinished;
  for (const Study& each : {study("a"), finished, study("c", "bbbb11112222", "node3")}) {
    store->save(each);
  }
  EXPECT_THAT(uids({.subject = "/it's; --"}), ElementsAre("c", "b", "a"));
  EXPECT_THAT(uids({.machine = "bbbb"}), ElementsAre("c"));
  EXPECT_THAT(uids({.machine = "node1", .finished_only = true}), ElementsAre("b"));
  EXPECT_THAT(uids({.id = 1}), ElementsAre("a"));
  EXPECT_THAT(uids({.machine = "%"}), IsEmpty());
  EXPECT_THAT(store->machines().back().hosts, ::testing::UnorderedElementsAre("node1", "node2"));
  EXPECT_EQ(store->machines().back().studies, 2);
}

TEST_F(Stores, NeverGoBackOrChangeAStudyThatHasEnded) {
  const auto store = FileStore::open(file);
  const Study early = study("a");
  Study late = early;
  late.trials.resize(2);
  EXPECT_TRUE(store->save(late).changed);
  EXPECT_FALSE(store->save(late).changed);
  EXPECT_FALSE(store->save(early).changed);
  late.status = Study::Status::kInterrupted;
  EXPECT_TRUE(store->save(late).changed);
  late.status = Study::Status::kRunning;
  late.trials.resize(3);
  EXPECT_FALSE(store->save(late).changed);
  EXPECT_EQ(studies().front().status, Study::Status::kInterrupted);
  EXPECT_EQ(store->trials(1).size(), 2U);
}

TEST_F(Stores, GiveTheNewestAnswersInPages) {
  const auto store = FileStore::open(file);
  for (const std::string uid : {"a1", "b1", "a2", "b2", "a3"}) {
    Study each = study(uid, uid.front() == 'a' ? "aaaa" : "bbbb");
    each.status = uid == "a3" ? Study::Status::kFailed : Study::Status::kFinished;
    each.workload.target = uid == "b2" ? kLibraryTarget : kBuiltinTarget;
    store->save(each);
  }
  using enum StudyFilter::Best;
  EXPECT_THAT(uids({.best = kOfMachineAndWorkload}), ElementsAre("a2", "b1"));
  EXPECT_THAT(uids({.before = 3, .best = kOfMachineAndWorkload}), ElementsAre("b1"));
  EXPECT_THAT(uids({.best = kOfWorkload}), ElementsAre("a2"));
  EXPECT_THAT(uids({.before = 3}), ElementsAre("b1", "a1"));
}

TEST_F(Stores, LoseNothingToWritersThatStartTogether) {
  constexpr int kWriters = 8;
  for (int writer = 0; writer < kWriters; ++writer) {
    if (fork() == 0) {
      const auto store = FileStore::open(file);
      for (Study growing = study(std::to_string(writer)); growing.trials.size() < 5;
           store->save(growing)) {
        growing.trials.emplace_back();
      }
      _exit(0);
    }
  }
  while (wait(nullptr) > 0) {
  }
  EXPECT_EQ(studies().size(), kWriters);
  EXPECT_EQ(SQLite::Database(file.string()).execAndGet("SELECT count(*) FROM trials").getInt(),
            5 * kWriters);
}

TEST_F(Stores, HaveAVersionAndNoWal) {
  EXPECT_FALSE(FileStore::open_existing(file));
  EXPECT_FALSE(std::filesystem::exists(file.parent_path()));
  FileStore::open(file);
  SQLite::Database raw(file.string(), SQLite::OPEN_READWRITE);
  EXPECT_EQ(raw.execAndGet("PRAGMA journal_mode").getString(), "delete");
  EXPECT_EQ(raw.execAndGet("PRAGMA user_version").getInt(), 1);
  raw.exec("PRAGMA user_version = 2");
  EXPECT_THAT(opening_error(), HasSubstr("upgrade feedrate"));
}

TEST_F(Stores, LeaveOtherFilesAlone) {
  file = folder / "other.db";
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
      .exec("CREATE TABLE studies (x)");
  EXPECT_THAT(opening_error(), HasSubstr("another program's"));
  file = folder.write("notes.txt", "these are notes, and no database at all");
  EXPECT_THAT(opening_error(), HasSubstr("notes.txt: file is not a database"));
  EXPECT_EQ(std::filesystem::file_size(file), 39U);
}

}  // namespace
}  // namespace feedrate::testing
