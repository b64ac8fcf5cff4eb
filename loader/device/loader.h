#pragma once

#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>

#include "loader/device/batch.h"
#include "loader/device/boxes.h"
#include "loader/device/uploader.h"
#include "loader/pipeline.h"

namespace feedrate {

/// Batches of images as tensors. Each range-for over it is one epoch:
///
///     auto loader = feedrate::Loader::from_config("feedrate.json");
///     for (const auto& [images, labels] : loader) { ... }
///
/// Use it from one thread at a time. Wrong input throws std::invalid_argument.
class Loader {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    const Batch& operator*() const { return batch_; }
    const Batch* operator->() const { return &batch_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_.images.defined(); }

   private:
    friend Loader;
    Loader* loader_ = nullptr;
    Position next_;
    Batch batch_;
  };

  /// Opens the data, and says on standard error what it left out.
  explicit Loader(const LoaderOptions& options);
  /// Over data that is open already.
  Loader(const LoaderOptions& options, std::shared_ptr<const SampleIndex> index,
         const Lent& lent = {});
  /// On a device of any backend that LibTorch knows, whichever the options name.
  Loader(const LoaderOptions& options, std::shared_ptr<const SampleIndex> index, c10::Device device,
         const Lent& lent = {});
  Loader(Loader&&) = default;
  /// Assigning would unmap the ring while copies from it are under way.
  Loader& operator=(Loader&&) = delete;
  static Loader from_config(const std::filesystem::path& file) { return Loader(read_config(file)); }

  /// Starts the next epoch, whether or not the last one was finished.
  Iterator begin();
  static std::default_sentinel_t end() { return {}; }
  /// Batches an epoch.
  std::size_t size() const { return pipeline_->order().batches_per_epoch(); }
  /// Sets the epoch that the next loop runs. Later ones count on from it.
  void set_epoch(std::uint64_t epoch) { next_epoch_ = epoch; }

  /// Changes the samples listed, the weights or the rank, between loops.
  void select(Selection selection);

  // Of the latest batch.
  /// By their place in the data set.
  std::vector<SampleId> samples() const;
  std::vector<std::string> captions() const;
  /// They follow the crops and flips, and are on the images' device.
  Boxes boxes() const { return collate_boxes(latest_, *index_, pipeline_->options(), device_); }

  std::vector<std::string> classes() const { return index_->classes(); }
  /// The files that others have stood in for so far, each with the cause.
  const std::map<std::string, std::string>& bad_files() const { return pipeline_->bad_files(); }
  c10::Device device() const { return device_; }

  // The endless stream of batches that the epochs are cut from.
  void seek(Position position);
  /// Whether the next batch is ready within `seconds`.
  bool wait(double seconds) { return ahead_ || pipeline_->wait(seconds); }
  Batch next();
  const Pipeline& pipeline() const { return *pipeline_; }

 private:
  struct Ahead {
    Position position;
    std::optional<Uploader::Upload> upload;
    std::vector<Loaded> samples;
    std::exception_ptr error;
  };

  Batch next_on_host(std::vector<Loaded>& samples);
  void upload_ahead();

  std::shared_ptr<const SampleIndex> index_;
  c10::Device device_;
  Size image_size_;
  bool channels_last_;
  at::ScalarType host_type_ = at::kByte;
  std::uint64_t next_epoch_ = 0;
  std::unique_ptr<Pipeline> pipeline_;
  std::unique_ptr<Uploader> uploader_;
  std::optional<Ahead> ahead_;
  std::vector<Loaded> latest_;
};

/// The device with its index. Throws std::invalid_argument if LibTorch cannot use it.
c10::Device usable_device(const std::string& name);

}  // namespace feedrate
