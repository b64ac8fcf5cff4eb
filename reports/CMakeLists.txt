# The page's style and script are compiled in as string literals.
foreach(asset page.css page.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${asset})
  file(READ html/${asset} content)
  file(CONFIGURE OUTPUT ${asset}.inc CONTENT "R\"asset(@content@)asset\"" @ONLY)
endforeach()

feedrate_library(reports
  SOURCES caveats.cpp checkup.cpp comparison.cpp document.cpp layout.cpp text.cpp units.cpp
          verdict.cpp html/bars.cpp html/charts.cpp html/comparison_page.cpp html/frame.cpp
          html/markup.cpp html/overview.cpp html/page.cpp html/plot.cpp html/tables.cpp
  USES feedrate::study)
target_include_directories(feedrate_reports PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
