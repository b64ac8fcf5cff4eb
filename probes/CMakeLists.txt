feedrate_library(records
  SOURCES records/config.cpp records/json.cpp records/measurement.cpp records/statistics.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json feedrate::xxhash)

feedrate_library(probes
  SOURCES
    epoch_meter.cpp estimate.cpp meter.cpp
    machine/cgroup.cpp machine/checkup.cpp machine/gpus.cpp machine/nvml.cpp
    machine/system_files.cpp machine/this_machine.cpp machine/usage.cpp
    ranks/group.cpp ranks/launch.cpp ranks/ranks.cpp ranks/ranks_target.cpp
    targets/command_target.cpp targets/conversation.cpp targets/decoding_target.cpp
    targets/interrupt.cpp targets/loader_target.cpp targets/python_target.cpp
    workload/data_survey.cpp workload/job.cpp workload/page_cache.cpp
  USES feedrate::pipeline feedrate::records)
set_property(SOURCE machine/checkup.cpp targets/loader_target.cpp PROPERTY COMPILE_DEFINITIONS
  FEEDRATE_VERSION="${PROJECT_VERSION}" FEEDRATE_TORCH_VERSION="${FEEDRATE_TORCH_VERSION}"
  FEEDRATE_TORCH_HAS_CUDA=${FEEDRATE_TORCH_HAS_CUDA} FEEDRATE_TORCH_CUDA="${FEEDRATE_TORCH_CUDA}")

set_property(SOURCE targets/python_target.cpp PROPERTY COMPILE_DEFINITIONS
  FEEDRATE_PYTHON="${Python_EXECUTABLE}" FEEDRATE_PYTHON_PATH="${PROJECT_BINARY_DIR}/python")

feedrate_library(training
  SOURCES training/cached_part.cpp training/network.cpp training/prober.cpp training/step.cpp
          training/timed_run.cpp training/trainer.cpp training/warm_ring.cpp
  USES feedrate::loader feedrate::probes)

add_executable(feedrate-probe training/probe_main.cpp)
target_link_libraries(feedrate-probe PRIVATE feedrate::training)

feedrate_module(ranks ranks/tcp_board.cpp feedrate::libtorch)
add_dependencies(feedrate-probe feedrate-ranks)
