#include "loader/storage/remote.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <random>

#include "loader/bad_file.h"
#include "loader/random.h"
#include "loader/storage/location.h"
#include "loader/storage/read_file.h"
#include "loader/storage/retry.h"
#include "loader/system/hash.h"
#include "loader/system/process.h"
#include "loader/text.h"

namespace feedrate {
namespace {

struct Modules {
  std::mutex mutex;
  std::map<bool, Transport*> loaded;
};

// A forked child must not speak on its parent's connections.
Modules* modules() {
  static Modules* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Modules; });
    return new Modules;
  }();
  return current;
}

Transport& transport_for(const std::string& url) {
  const bool s3 = url.starts_with("s3://");
  const std::scoped_lock lock(modules()->mutex);
  Transport*& transport = modules()->loaded[s3];
  if (transport == nullptr) {
    if (s3 && !FEEDRATE_HAS_S3) {
      throw std::invalid_argument(
          "this feedrate was built without the AWS SDK, so it cannot read s3://; build it in "
          "conda-forge's environment, or give the data's https:// URL");
    }
    transport = reinterpret_cast<decltype(&feedrate_new_transport)>(
        companion_function(s3 ? "feedrate-s3.so" : "feedrate-http.so", "feedrate_new_transport"))();
  }
  return *transport;
}

// A transfer that is called off gets a moment to end, which keeps its connection.
Reply get(const std::string& url, std::string range, std::function<bool(std::string_view)> sink) {
  const double start = now_seconds();
  return transport_for(url).get(
      {.url = url, .range = std::move(range), .sink = std::move(sink), .give_up = [start] {
         return thread_stop().stop_requested() && now_seconds() > start + 1;
       }});
}

// The low half stands for the size, and the high half for the validator. Without one, the high half
// is random, so that nothing kept from an earlier look matches.
std::uint64_t version_of(const std::string& url, std::string validator, std::uint64_t size) {
  // A time says nothing of what a query selects. Listings and headers differ in their quotes.
  const bool tag = std::erase(validator, '"') > 0 || url == without_secrets(url);
  const std::uint64_t state =
      validator.empty() ? std::random_device()() : hash_of(tag ? validator : validator + url);
  return state << 32 | static_cast<std::uint32_t>(mix(size)) | 1;
}

/// Of the whole object, where the answer says.
std::optional<std::uint64_t> size_in(const Reply& reply) {
  return reply.status == 206 ? number_of<std::uint64_t>(
                                   reply.content_range.substr(reply.content_range.find('/') + 1))
                             : reply.content_length;
}

void check_version(const std::string& url, const Reply& reply, std::uint64_t version) {
  const bool whole_headers = reply.status / 100 == 2 && (reply.error.empty() || size_in(reply));
  const std::uint64_t compared = reply.validator.empty() ? UINT32_MAX : UINT64_MAX;
  if (reply.status == 416 ||
      (whole_headers && version != 0 &&
       ((version ^ version_of(url, reply.validator, size_in(reply).value_or(0))) & compared) !=
           0)) {
    throw_changed(url);
  }
}

Reply of_length(Reply reply, std::uint64_t got, std::uint64_t expected) {
  if (reply.error.empty() && got != expected) {
    reply.error = fmt::format("it sent {} of {} bytes", got, expected);
  }
  return reply;
}

}  // namespace

void throw_changed(const std::string& location) {
  throw StorageError(fmt::format("{} changed after the data was opened; open it again",
                                 without_secrets(location)));
}

// A URL that is signed for GET refuses HEAD.
FileInfo remote::stat(const std::string& url) {
  const Reply reply = with_retries(url, [&] {
    std::size_t got = 0;
    Reply answer =
        get(url, "0-0", [&](std::string_view piece) { return (got += piece.size()) <= 1; });
    if (answer.status == 416) {
      return Reply{.status = 200, .content_length = 0};
    }
    if (answer.status == 200 && got > 1) {
      answer.error.clear();
    }
    return answer;
  });
  const std::uint64_t size = size_in(reply).value_or(0);
  return {.location = url,
          .size = size,
          .version = version_of(url, reply.validator, size),
          .ranged = reply.status == 206 ? size > 0 : reply.content_length == 0};
}

void remote::read_part(const std::string& url, std::uint64_t version, std::uint64_t offset,
                       std::span<std::uint8_t> out) {
  if (out.empty()) {
    return;
  }
  const std::string range = fmt::format("{}-{}", offset, offset + out.size() - 1);
  with_retries(url, [&] {
    std::size_t got = 0;
    Reply reply = get(url, range, [&](std::string_view piece) {
      if (piece.size() > out.size() - got) {
        return false;
      }
      std::ranges::copy(piece, out.subspan(got).begin());
      got += piece.size();
      return true;
    });
    check_version(url, reply, version);
    const bool right_part =
        reply.status == 206 ? reply.content_range.starts_with("bytes " + range + '/') : offset == 0;
    if (reply.status / 100 == 2 && !right_part) {
      reply.error = "it sent another part than was asked for";
    }
    return of_length(std::move(reply), got, out.size());
  });
}

std::span<const std::uint8_t> remote::read_whole(const std::string& url, std::uint64_t version,
                                                 std::vector<std::uint8_t>& buffer) {
  with_retries(url, [&] {
    buffer.clear();
    bool too_long = false;
    Reply reply = get(url, "", [&](std::string_view piece) {
      too_long = buffer.size() + piece.size() > kMaxFileBytes;
      buffer.insert(buffer.end(), piece.begin(), too_long ? piece.begin() : piece.end());
      return !too_long;
    });
    if (too_long) {
      throw BadFile(fmt::format("it has over {} bytes, the limit", kMaxFileBytes));
    }
    check_version(url, reply, version);
    const std::uint64_t expected = size_in(reply).value_or(buffer.size());
    return of_length(std::move(reply), buffer.size(), expected);
  });
  return buffer;
}

// A new attempt passes over what the sink has had. Nothing may be thrown through libcurl.
void remote::stream(const std::string& url, std::uint64_t version,
                    const std::function<void(std::string_view)>& sink) {
  std::uint64_t given = 0;
  with_retries(url, [&] {
    std::uint64_t got = 0;
    std::exception_ptr error;
    Reply reply = get(url, "", [&](std::string_view piece) {
      got += piece.size();
      try {
        if (got > given) {
          sink(piece.substr(piece.size() - (got - given)));
          given = got;
        }
      } catch (...) {
        error = std::current_exception();
      }
      return !error;
    });
    check_version(url, reply, version);
    if (error) {
      std::rethrow_exception(error);
    }
    const std::uint64_t expected = size_in(reply).value_or(given);
    return of_length(std::move(reply), got, expected);
  });
}

std::vector<FileInfo> remote::list(const std::string& prefix, std::vector<std::string>* folders) {
  std::vector<FileInfo> files;
  ListingPage page;
  do {
    const std::string token = page.next;
    with_retries(prefix, [&] {
      return transport_for(prefix).list(prefix, folders == nullptr, token, page);
    });
    for (const auto& [url, size, validator] : page.objects) {
      files.push_back({.location = url, .size = size, .version = version_of(url, validator, size)});
    }
    if (folders != nullptr) {
      std::ranges::move(page.folders, std::back_inserter(*folders));
    }
  } while (!page.next.empty());
  return files;
}

}  // namespace feedrate
