#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include <stdexcept>

#include "probes/ranks/board.h"

namespace feedrate {

/// Any of PyTorch's stores.
class C10dBoard final : public Board {
 public:
  explicit C10dBoard(c10::intrusive_ptr<c10d::Store> store) : store_(std::move(store)) {}

  void set(const std::string& key, const std::string& value) override {
    plainly([&] { store_->set(key, value); });
  }
  std::optional<std::string> find(const std::string& key) override {
    return plainly([&] {
      return store_->check({key}) ? std::optional(store_->get_to_str(key)) : std::nullopt;
    });
  }
  std::int64_t add(const std::string& key, std::int64_t amount) override {
    return plainly([&] { return store_->add(key, amount); });
  }
  void erase(const std::string& key) override {
    plainly([&] { store_->deleteKey(key); });
  }

  /// c10's errors come with a backtrace.
  template <class Call>
  static std::invoke_result_t<Call> plainly(const Call& call) try {
    return call();
  } catch (const c10::Error& error) {
    throw std::runtime_error(
        std::string("the ranks' TCPStore failed, so its host may have ended: ") +
        error.what_without_backtrace());
  }

 private:
  c10::intrusive_ptr<c10d::Store> store_;
};

}  // namespace feedrate
