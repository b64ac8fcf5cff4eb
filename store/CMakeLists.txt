feedrate_library(store SOURCES file_store.cpp schema.cpp USES feedrate::study SQLiteCpp)
