# The mayfly command, which runs Boehm's programs on Mayfly and reads heap snapshots.
include(../layout/layout.cmake)

add_library(mayfly_tool_support STATIC support.c)

add_executable(mayfly_command linkage.c run.c)
set_target_properties(mayfly_command PROPERTIES OUTPUT_NAME mayfly)
target_compile_definitions(mayfly_command PRIVATE MAYFLY_VERSION="${PROJECT_VERSION}"
                                                  MAYFLY_SONAME="$<TARGET_SONAME_FILE_NAME:mayfly>")
target_link_libraries(mayfly_command PRIVATE mayfly_tool_support)
target_finds_mayfly(mayfly_command ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS mayfly_command)

# See preload() in run.c.
file(CREATE_LINK libgc.so.1 ${PROJECT_BINARY_DIR}/boehm/prefix/lib/libmayfly-gc.so SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/boehm/prefix/lib/libmayfly-gc.so
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/mayfly/lib)

pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
pkg_check_modules(LIBDW IMPORTED_TARGET libdw>=0.188 libelf)
if(NOT JANSSON_FOUND OR NOT LIBDW_FOUND)
  message(STATUS "The mayfly command will not read snapshots, as it needs jansson and libdw 0.188")
  target_sources(mayfly_command PRIVATE run_only.c)
  return()
endif()

add_library(
  mayfly_analysis STATIC
  demangle.c diff.c dominators.c extents.c graph.c heap.c input.c lines.c names.c notes.c path.c
  profile.c reader.c remote.c report.c retainers.c search.c sites.c symbols.c tally.c types.c ways.c
  why.c)
target_include_directories(mayfly_analysis PUBLIC . ${PROJECT_SOURCE_DIR}/runtime/inspect)
target_link_libraries(mayfly_analysis PUBLIC mayfly_tool_support PkgConfig::JANSSON PkgConfig::LIBDW)
target_sources(mayfly_command PRIVATE main.c)
target_link_libraries(mayfly_command PRIVATE mayfly_analysis)
