# pybind11 is the one that comes with torch.
Python_add_library(feedrate-python MODULE WITH_SOABI
  native/data.cpp native/loader.cpp native/module.cpp native/probes.cpp native/session.cpp
  native/tuning.cpp)
target_link_libraries(feedrate-python PRIVATE feedrate::service feedrate::training ${FEEDRATE_TORCH_PYTHON})
set_target_properties(feedrate-python PROPERTIES
  OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/feedrate)
target_link_options(feedrate-python PRIVATE LINKER:--exclude-libs,ALL)

# The meter is apart, so that another library's environment can load it.
add_library(feedrate-meter MODULE native/meter.cpp)
target_link_libraries(feedrate-meter PRIVATE feedrate::probes)
set_target_properties(feedrate-meter PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/feedrate)
target_link_options(feedrate-meter PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(feedrate feedrate-python feedrate-meter)

file(CONFIGURE OUTPUT feedrate/_build.py @ONLY
     CONTENT "VERSION = \"@PROJECT_VERSION@\"\nTORCH_VERSION = \"@FEEDRATE_TORCH_BUILD@\"\n")

# The build folder holds the package as a wheel does, in links.
file(GLOB sources CONFIGURE_DEPENDS feedrate/*.py feedrate/*.pyi feedrate/py.typed)
foreach(source ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/feedrate/_libraries ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/feedrate)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${CMAKE_CURRENT_BINARY_DIR}/feedrate/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  set(parts feedrate-python feedrate-meter feedrate feedrate-probe feedrate-worker ${FEEDRATE_MODULES})
  set_target_properties(${parts} PROPERTIES INSTALL_RPATH "$ORIGIN/../torch/lib;${FEEDRATE_LIBRARY_PATH}")
  install(TARGETS ${parts} DESTINATION feedrate)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/feedrate/_build.py DESTINATION feedrate)
endif()
