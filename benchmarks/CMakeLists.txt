add_executable(next-trial next_trial.cpp)
target_link_libraries(next-trial PRIVATE feedrate::simulator feedrate::tuner)
