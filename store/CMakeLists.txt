feedrate_library(store SOURCES schema.cpp store.cpp USES feedrate::study SQLiteCpp)
