# The mayfly command, which reads heap snapshots. The library does not need it.
pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
if(NOT JANSSON_FOUND)
  message(STATUS "The mayfly command is left out, as jansson was not found")
  return()
endif()

add_library(
  mayfly_analysis STATIC
  diff.c dominators.c graph.c heap.c input.c names.c reader.c report.c retainers.c search.c
  support.c tally.c types.c why.c)
target_include_directories(mayfly_analysis PUBLIC . ${PROJECT_SOURCE_DIR}/runtime/inspect)
target_link_libraries(mayfly_analysis PUBLIC PkgConfig::JANSSON)

add_executable(mayfly_command main.c)
set_target_properties(mayfly_command PROPERTIES OUTPUT_NAME mayfly)
target_compile_definitions(mayfly_command PRIVATE MAYFLY_VERSION="${PROJECT_VERSION}")
target_link_libraries(mayfly_command PRIVATE mayfly_analysis)
install(TARGETS mayfly_command)
