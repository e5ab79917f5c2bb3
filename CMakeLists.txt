cmake_minimum_required(VERSION 3.21)

file(STRINGS include/mayfly.h version_lines REGEX "^#define MF_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(
  Mayfly
  VERSION ${version}
  DESCRIPTION "A concurrent garbage collector for multithreaded C programs"
  LANGUAGES C)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(MAYFLY_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${MAYFLY_WARNINGS}>")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  option(BUILD_TESTING "Build the tests" ON)
  option(MAYFLY_BENCH "Build the benchmark" OFF)
endif()

option(MAYFLY_ASSERTIONS "Check the runtime's own invariants, which slows it" OFF)
add_compile_definitions($<$<BOOL:${MAYFLY_ASSERTIONS}>:MAYFLY_ASSERTIONS>)
option(MAYFLY_TOOLS "Build the commands and libgc.so.1 as well as the library" ON)
option(MAYFLY_INSTALL "Install Mayfly" ${PROJECT_IS_TOP_LEVEL})

add_subdirectory(runtime)
if(MAYFLY_INSTALL)
  include(cmake/install.cmake)
endif()
if(MAYFLY_TOOLS)
  add_subdirectory(boehm)
endif()
if(PROJECT_IS_TOP_LEVEL AND MAYFLY_TOOLS)
  add_subdirectory(tools/mayfly)
  add_subdirectory(tools/cc)
  include(cmake/deb.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MAYFLY_BENCH)
  add_subdirectory(bench)
endif()
