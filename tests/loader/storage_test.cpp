#include <gmock/gmock.h>

#include "loader/bad_file.h"
#include "loader/storage/location.h"
#include "loader/storage/retry.h"

namespace feedrate::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

TEST(Location, LosesItsSecretsAndPassesThemOnlyToTheSameServer) {
  const std::string url = "https://ann:p@ss@host:9/a/b.tar?sig=x/y#z";
  EXPECT_EQ(without_secrets(url), "https://host:9/a/b.tar");
  EXPECT_EQ(without_secrets("--images=" + url), "--images=https://host:9/a/b.tar");
  EXPECT_EQ(without_secrets("s3://bucket/a?.tar"), "s3://bucket/a?.tar");
  EXPECT_EQ(without_secrets("/data/a@b?c"), "/data/a@b?c");
  EXPECT_EQ(signed_like("https://host:9/c", {url}), "https://ann:p@ss@host:9/c?sig=x/y#z");
  for (const char* other : {"https://host/c", "http://host:9/c", "https://host:9/c?own=1", "/c"}) {
    EXPECT_EQ(signed_like(other, {url}), other);
  }
}

TEST(Location, ResolvesNamesAsEachKindOfStorageSpellsThem) {
  EXPECT_EQ(resolve("http://h/a", "é #1.jpg"), "http://h/a/%C3%A9%20%231.jpg");
  EXPECT_EQ(resolve("s3://b/a/c", "./../x y.jpg"), "s3://b/a/x y.jpg");
  EXPECT_EQ(resolve("/a", "/b"), "/b");
  EXPECT_EQ(resolve("/a", "s3://b/c"), "s3://b/c");
  EXPECT_THAT([] { canonical_location("s3://key:hush@bucket/a"); },
              ThrowsMessage<std::invalid_argument>(Not(HasSubstr("hush"))));
  EXPECT_THROW(canonical_location("gs://bucket/a"), std::invalid_argument);
}

TEST(Location, ExpandsBracesAsAShellDoes) {
  EXPECT_THAT(expand_braces("{a,b}-{08..10}"),
              ElementsAre("a-08", "a-09", "a-10", "b-08", "b-09", "b-10"));
  EXPECT_THAT(expand_braces("{9..11}"), ElementsAre("9", "10", "11"));
  EXPECT_THAT(expand_braces("{2..0}{,x}"), ElementsAre("2", "2x", "1", "1x", "0", "0x"));
  EXPECT_THAT(expand_braces("{a}"), ElementsAre("{a}"));
  EXPECT_THROW(expand_braces("{0..99999999999}"), std::invalid_argument);
}

class Retries : public ::testing::Test {
 protected:
  /// The last reply is repeated.
  void ask(const std::vector<Reply>& replies, double attempt_seconds = 0) {
    with_retries("https://host/a?sig=hush",
                 [&] {
                   now += attempt_seconds;
                   return replies[std::min(attempts++, replies.size() - 1)];
                 },
                 {.now = [&] { return now; },
                  .sleep = [&](double seconds) { now += pauses.emplace_back(seconds); }});
  }

  double now = 0;
  std::size_t attempts = 0;
  std::vector<double> pauses;
};

TEST_F(Retries, BackOffThroughWhatMayPassAndHeedRetryAfter) {
  ask({{.status = 503, .error = "slow"},
       {.error = "reset"},
       {.status = 206, .error = "short"},
       {.status = 429, .error = "slow", .retry_after_seconds = 3},
       {.status = 200}});
  ASSERT_EQ(pauses.size(), 4U);
  EXPECT_TRUE(std::ranges::is_sorted(pauses));
  EXPECT_EQ(pauses.back(), 3);
}

TEST_F(Retries, EndWithinThirtySecondsEvenIfEachAttemptStalls) {
  for (const double attempt_seconds : {0.0, 1.0, kStallSeconds + 1.5}) {
    now = 0;
    EXPECT_THAT([&] { ask({{.error = "timeout"}}, attempt_seconds); },
                ThrowsMessage<StorageError>(
                    AllOf(HasSubstr("https://host/a: timeout"), Not(HasSubstr("hush")))));
    EXPECT_GE(now, 15);
    EXPECT_LT(now, 30);
  }
}

TEST_F(Retries, AreNotSpentOnARefusalOrAMissingObject) {
  EXPECT_THROW(ask({{.status = 403, .error = "denied"}}), StorageError);
  EXPECT_THROW(ask({{.status = 404, .error = "gone"}}), BadFile);
  EXPECT_THROW(ask({{.error = "certificate", .hopeless = true}}), StorageError);
  EXPECT_EQ(attempts, 3U);
}

TEST(Braces, AreRefusedBeforeLongNamesFillTheMemory) {
  EXPECT_THROW(expand_braces(std::string(4000, 'a') + "{1..900000}"), std::invalid_argument);
}

}  // namespace
}  // namespace feedrate::testing
