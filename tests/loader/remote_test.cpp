// The threads that fetch ahead, without Python, so that they can run under TSan.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <httplib.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "loader/tools/pack.h"
#include "tests/support/photo_set.h"

namespace feedrate::testing {
namespace {

TEST(RemoteData, GivesTheLocalBatchesThroughFailuresSeeksAndBothCaches) {
  PhotoSet set;
  const Scratch served;
  Progress progress;
  pack(open_data(set.options), set.options, {.out = served / "pack", .shard_samples = 8}, 3,
       progress);
  set.options.data = served / "pack";
  const auto expected = set.expected(20);

  std::signal(SIGPIPE, SIG_IGN);
  httplib::Server server;
  std::atomic<int> requests = 0;
  server.set_keep_alive_max_count(1);
  server.Get("/(.+)", [&](const httplib::Request& request, httplib::Response& response) {
    std::ifstream file(served / request.matches[1]);
    if (++requests % 7 == 0 || !file) {
      response.status = file ? 503 : 404;
      return;
    }
    response.set_header("ETag", "\"1\"");
    response.set_content(std::string(std::istreambuf_iterator(file), {}), "application/x-tar");
  });
  const int port = server.bind_to_any_port("127.0.0.1");
  const std::jthread listening([&](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&] { server.stop(); });
    server.listen_after_bind();
  });

  set.options.data = fmt::format("http://127.0.0.1:{}/pack", port);
  set.options.settings.reads = 4;
  for (const Caches caches : {Caches{}, Caches{.disk_bytes = 1 << 24, .decoded_bytes = 1 << 17}}) {
    set.options.caches = caches;
    const auto pipeline = set.start();
    pipeline->seek({.epoch = 9});
    pipeline->next();
    pipeline->seek({});
    EXPECT_EQ(PhotoSet::take(*pipeline, 20), expected);
  }
  EXPECT_GT(requests, 14);
}

}  // namespace
}  // namespace feedrate::testing
