feedrate_library(study SOURCES space.cpp study_check.cpp study_json.cpp USES feedrate::records)

feedrate_library(tuner
  SOURCES confirmation.cpp diagnosis.cpp fault_model.cpp feasibility.cpp features.cpp gaussian_process.cpp grid.cpp
          landscape.cpp ledger.cpp memory_model.cpp model.cpp ranking.cpp search.cpp shape.cpp shape_fit.cpp
          tuner.cpp
  USES feedrate::study Eigen3::Eigen)
