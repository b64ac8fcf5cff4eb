feedrate_library(service
  SOURCES command_job.cpp compare_job.cpp comparison_part.cpp data_jobs.cpp doctor.cpp
          libraries.cpp loader_job.cpp loader_space.cpp log_file.cpp lookup.cpp open_job.cpp
          output_file.cpp paths.cpp python_job.cpp run_study.cpp
  USES feedrate::probes feedrate::reports feedrate::store feedrate::tuner)
