feedrate_library(pipeline
  SOURCES
    annotations.cpp batch_order.cpp options.cpp options_json.cpp pipeline.cpp
    decode/bmp.cpp decode/decoder.cpp decode/jpeg.cpp decode/orientation.cpp decode/png.cpp
    decode/jpeg_writer.cpp decode/webp.cpp
    index/filter.cpp index/index_builder.cpp index/kept_index.cpp index/sample_index.cpp
    index/shuffle.cpp index/view.cpp
    source/class_folders.cpp source/coco.cpp source/csv.cpp source/folder.cpp source/folder_walk.cpp
    source/generated_photos.cpp source/json_values.cpp source/manifest.cpp source/open_data.cpp
    source/pack_index.cpp source/shard_samples.cpp source/shards.cpp source/source.cpp
    source/tar.cpp source/tree.cpp
    storage/cache_entry.cpp storage/location.cpp storage/open_file.cpp storage/read_ahead.cpp
    storage/read_file.cpp storage/remote.cpp storage/retry.cpp storage/sample_cache.cpp
    storage/sample_reader.cpp storage/staging.cpp storage/storage.cpp
    system/affinity.cpp system/descriptor.cpp system/process.cpp system/shared_memory.cpp
    system/threads.cpp
    tools/pack.cpp tools/scan.cpp tools/shard_writer.cpp tools/shrinker.cpp
    transform/color.cpp transform/copy.cpp transform/filter.cpp transform/painter.cpp
    transform/plan.cpp transform/resample.cpp transform/transforms.cpp transform/transforms_json.cpp
    workers/decoded_cache.cpp workers/recipe.cpp workers/ring.cpp workers/sample_loader.cpp
    workers/task_queue.cpp workers/worker_pool.cpp
  USES fmt::fmt hwy::hwy Iconv::Iconv JPEG::JPEG LibArchive::LibArchive nlohmann_json::nlohmann_json
       PNG::PNG simdjson::simdjson feedrate::webp feedrate::xxhash ZLIB::ZLIB Threads::Threads
       ${CMAKE_DL_LIBS})
set_source_files_properties(system/process.cpp PROPERTIES
  COMPILE_DEFINITIONS FEEDRATE_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set_source_files_properties(storage/remote.cpp PROPERTIES
  COMPILE_DEFINITIONS FEEDRATE_HAS_S3=$<TARGET_EXISTS:feedrate-s3>)
# The kernels keep vectors of at least 128 bits in arrays, which rules out the scalar target and
# those whose vectors have no size at compile time.
target_compile_definitions(feedrate_pipeline PUBLIC HWY_BROKEN_EMU128=0
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

add_executable(feedrate-worker workers/worker_main.cpp)
target_link_libraries(feedrate-worker PRIVATE feedrate::pipeline)

feedrate_module(http storage/http_transport.cpp CURL::libcurl)
add_dependencies(feedrate-worker feedrate-http)
if(TARGET aws-cpp-sdk-s3)
  feedrate_module(s3 storage/s3_transport.cpp aws-cpp-sdk-s3)
  add_dependencies(feedrate-worker feedrate-s3)
endif()

feedrate_library(loader
  SOURCES device/boxes.cpp device/converter.cpp device/cuda_runtime.cpp device/fence.cpp
          device/loader.cpp device/uploader.cpp
  USES feedrate::pipeline feedrate::libtorch)
add_dependencies(feedrate_loader feedrate-worker)
