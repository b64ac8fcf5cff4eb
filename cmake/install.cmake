# The programs, and the loader as one shared library, so that its users need only LibTorch beside it.
add_library(feedrate_shared SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
target_link_libraries(feedrate_shared PRIVATE feedrate::loader)
set_target_properties(feedrate_shared PROPERTIES
  OUTPUT_NAME feedrate SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,feedrate_loader,feedrate_pipeline")

set(parts feedrate_shared feedrate feedrate-probe feedrate-worker)
set_target_properties(${parts} PROPERTIES INSTALL_RPATH "${FEEDRATE_LIBRARY_PATH}")
install(TARGETS ${parts} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
set_target_properties(${FEEDRATE_MODULES} PROPERTIES INSTALL_RPATH "${FEEDRATE_LIBRARY_PATH}")
install(TARGETS ${FEEDRATE_MODULES} DESTINATION bin)
install(DIRECTORY loader DESTINATION include/feedrate FILES_MATCHING PATTERN *.h)

include(CMakePackageConfigHelpers)
get_target_property(torch_includes feedrate::libtorch INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(torch_links feedrate::libtorch INTERFACE_LINK_LIBRARIES)
get_target_property(torch_options feedrate::libtorch INTERFACE_LINK_OPTIONS)
configure_package_config_file(cmake/feedrateConfig.cmake.in feedrateConfig.cmake
                              INSTALL_DESTINATION lib/cmake/feedrate)
write_basic_package_version_file(feedrateConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/feedrateConfig.cmake ${PROJECT_BINARY_DIR}/feedrateConfigVersion.cmake
        DESTINATION lib/cmake/feedrate)
