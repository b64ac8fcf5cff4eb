add_executable(feedrate
  arguments.cpp compare.cpp console.cpp data_tools.cpp flags.cpp main.cpp measure.cpp options.cpp
  queries.cpp sharing.cpp tune.cpp)
target_link_libraries(feedrate PRIVATE feedrate::service CLI11::CLI11)
target_compile_definitions(feedrate PRIVATE FEEDRATE_VERSION="${PROJECT_VERSION}")
add_dependencies(feedrate feedrate-probe)
