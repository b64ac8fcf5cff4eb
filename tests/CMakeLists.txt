find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(feedrate_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}-tests ${ARG_SOURCES})
  target_link_libraries(${name}-tests PRIVATE ${ARG_USES} GTest::gmock_main)
  gtest_discover_tests(${name}-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 120 ENVIRONMENT FEEDRATE_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

feedrate_tests(pipeline
  SOURCES loader/caches_test.cpp loader/class_folders_test.cpp loader/decoder_test.cpp
          loader/options_test.cpp loader/order_test.cpp loader/pipeline_test.cpp
          loader/remote_test.cpp loader/simd_test.cpp loader/storage_test.cpp loader/tables_test.cpp
          loader/workers_test.cpp
  USES feedrate::pipeline httplib::httplib)
feedrate_tests(torch SOURCES loader/loader_test.cpp probes/training_test.cpp USES feedrate::training)
feedrate_tests(device SOURCES device/device_test.cpp device/stand_in.cpp USES feedrate::training)
feedrate_tests(store SOURCES store/store_test.cpp USES feedrate::store)
feedrate_tests(tuner
  SOURCES tuner/gaussian_process_test.cpp tuner/space_test.cpp tuner/tuner_test.cpp
  USES feedrate::simulator feedrate::tuner)

feedrate_tests(probes
  SOURCES probes/epoch_meter_test.cpp probes/gpus_test.cpp probes/machine_test.cpp probes/meter_test.cpp
          probes/ranks_test.cpp probes/targets_test.cpp
  USES feedrate::probes)
add_library(nvidia-ml SHARED probes/fake_nvml.cpp)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-nvml)
target_compile_definitions(probes-tests PRIVATE FAKE_NVML="$<TARGET_FILE:nvidia-ml>")
add_dependencies(probes-tests feedrate-probe nvidia-ml)

# It needs clang, so only scripts/sanitize builds it.
add_executable(fuzz-parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp ${PROJECT_SOURCE_DIR}/probes/ranks/launch.cpp)
target_link_libraries(fuzz-parsers PRIVATE feedrate::pipeline feedrate::reports -fsanitize=fuzzer)

add_executable(dump-epochs tools/dump_epochs.cpp)
target_link_libraries(dump-epochs PRIVATE feedrate::loader)

feedrate_library(simulator
  SOURCES simulator/event_node.cpp simulator/formula_node.cpp simulator/node.cpp
  USES feedrate::study)
target_compile_options(feedrate_simulator PRIVATE $<$<CONFIG:Release>:-O2>)
add_executable(simulated-node simulator/node_main.cpp)
target_link_libraries(simulated-node PRIVATE feedrate::simulator)

# The Python tests build it against an install. This is for the linters.
add_executable(example-train EXCLUDE_FROM_ALL ../examples/libtorch/train.cpp)
target_link_libraries(example-train PRIVATE feedrate::loader)
