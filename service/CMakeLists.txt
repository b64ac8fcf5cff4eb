feedrate_library(service
  SOURCES command_job.cpp compare_job.cpp comparison_part.cpp data_jobs.cpp doctor.cpp
          libraries.cpp loader_job.cpp loader_space.cpp local_ranks.cpp log_file.cpp lookup.cpp
          open_job.cpp output_file.cpp paths.cpp python_job.cpp run_study.cpp stores.cpp
          tolerant_store.cpp
          http/guard.cpp http/protocol.cpp http/remote_store.cpp http/server.cpp http/site.cpp
  USES feedrate::probes feedrate::reports feedrate::store feedrate::tuner)
target_link_libraries(feedrate_service PRIVATE httplib::httplib)
