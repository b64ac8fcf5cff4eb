find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests compile in half the time when they are not fully optimised.
add_compile_options($<$<CONFIG:Release>:-O1>)

function(feedrate_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}-tests ${ARG_SOURCES})
  target_link_libraries(${name}-tests PRIVATE ${ARG_USES} GTest::gmock_main)
  gtest_discover_tests(${name}-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 120)
endfunction()

feedrate_tests(pipeline
  SOURCES loader/class_folders_test.cpp loader/decoder_test.cpp loader/options_test.cpp
          loader/order_test.cpp loader/pipeline_test.cpp loader/simd_test.cpp loader/workers_test.cpp
  USES feedrate::pipeline)
feedrate_tests(loader SOURCES loader/loader_test.cpp USES feedrate::loader)

add_executable(dump-epochs tools/dump_epochs.cpp)
target_link_libraries(dump-epochs PRIVATE feedrate::loader)
