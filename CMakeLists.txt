cmake_minimum_required(VERSION 3.25)
project(feedrate VERSION 0.1.0 LANGUAGES CXX)

option(FEEDRATE_TESTS "Build the tests and benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Designated initialisers leave out the fields that keep their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_link_options(LINKER:--as-needed)

include(cmake/dependencies.cmake)

# A static library feedrate::NAME, whose headers are included by their path from the root.
function(feedrate_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(feedrate_${name} STATIC ${ARG_SOURCES})
  add_library(feedrate::${name} ALIAS feedrate_${name})
  target_include_directories(feedrate_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_features(feedrate_${name} PUBLIC cxx_std_20)
  target_link_libraries(feedrate_${name} PUBLIC ${ARG_USES})
endfunction()

# feedrate-NAME.so, which stands beside the programs and is loaded when it is first needed.
function(feedrate_module name source)
  add_library(feedrate-${name} MODULE ${source})
  target_include_directories(feedrate-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(feedrate-${name} PRIVATE ${ARGN})
  set_target_properties(feedrate-${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set_property(GLOBAL APPEND PROPERTY FEEDRATE_MODULES feedrate-${name})
endfunction()

add_subdirectory(loader)
add_subdirectory(probes)
add_subdirectory(tuner)
get_property(FEEDRATE_MODULES GLOBAL PROPERTY FEEDRATE_MODULES)

# Nothing below is on a hot path, and it compiles sooner this way.
add_compile_options($<$<CONFIG:Release>:-O1>)
add_subdirectory(store)
add_subdirectory(reports)
add_subdirectory(service)
add_subdirectory(cli)

if(Python_Development.Module_FOUND)
  add_subdirectory(python)
elseif(SKBUILD)
  message(FATAL_ERROR "${Python_EXECUTABLE} has no headers. On Debian, install python3-dev.")
else()
  message(STATUS "The Python package is left out: ${Python_EXECUTABLE} has no headers")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(FEEDRATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
