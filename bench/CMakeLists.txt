# Builds the workloads once for each peer, and the runner that compares them.
option(MAYFLY_BENCH_PEERS "Build the other peers and the runner, which need more packages" ON)
set(MAYFLY_BENCH_RELEASE "" CACHE PATH "Where the release to compare with is installed")
find_package(Threads REQUIRED)

file(GLOB workload_sources CONFIGURE_DEPENDS harness/*.c workloads/*.c)
file(GLOB probe_sources CONFIGURE_DEPENDS awkward/*.c probes/*.c)
list(FILTER probe_sources EXCLUDE REGEX "/startup\\.c$")

add_custom_target(bench)

function(add_peer_program program adapter)
  cmake_parse_arguments(PARSE_ARGV 2 with "" "" "SOURCES;LIBRARIES")
  add_executable(${program} ${with_SOURCES})
  target_include_directories(${program} PRIVATE harness peers)
  target_compile_definitions(${program} PRIVATE PEER_HEADER="with_${adapter}.h")
  # gcc turns a copy of bounded length into `rep movs`, whose start-up would swamp the allocations.
  target_compile_options(${program} PRIVATE -fno-builtin-memcpy)
  target_link_libraries(${program} PRIVATE Threads::Threads ${with_LIBRARIES})
  add_dependencies(bench ${program})
endfunction()

function(add_peer peer adapter)
  add_peer_program(bench-${peer} ${adapter} SOURCES ${workload_sources} ${probe_sources}
                   LIBRARIES ${ARGN})
  add_peer_program(startup-${peer} ${adapter} SOURCES probes/startup.c LIBRARIES ${ARGN})
endfunction()

add_peer(mayfly mayfly Mayfly::mayfly)
if(NOT MAYFLY_BENCH_PEERS)
  return()
endif()

find_package(mimalloc 3 QUIET)
if(NOT mimalloc_FOUND)
  find_package(mimalloc REQUIRED)
endif()
pkg_check_modules(BOEHM REQUIRED IMPORTED_TARGET bdw-gc)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
add_peer(boehm boehm PkgConfig::BOEHM)
add_peer(malloc malloc)
add_peer(mimalloc mimalloc mimalloc)
add_peer_program(bench-floor floor SOURCES ${workload_sources} peers/floor.c)

if(EXISTS "${MAYFLY_BENCH_RELEASE}/lib/libmayfly.so")
  add_library(last_release SHARED IMPORTED)
  set_property(TARGET last_release PROPERTY IMPORTED_LOCATION ${MAYFLY_BENCH_RELEASE}/lib/libmayfly.so)
  target_include_directories(last_release INTERFACE ${MAYFLY_BENCH_RELEASE}/include)
  add_peer(release mayfly last_release)
  file(STRINGS ${MAYFLY_BENCH_RELEASE}/lib/pkgconfig/mayfly.pc release_version REGEX "^Version: ")
  string(REPLACE "Version: " "" release_version "${release_version}")
endif()

add_library(bench-pauses MODULE programs/pauses.c harness/delays.c)
target_include_directories(bench-pauses PRIVATE harness)
target_link_libraries(bench-pauses PRIVATE ${CMAKE_DL_LIBS})

file(GLOB runner_sources CONFIGURE_DEPENDS runner/*.c)
add_executable(bench-runner ${runner_sources})
target_include_directories(bench-runner PRIVATE harness)
target_link_libraries(bench-runner PRIVATE PkgConfig::JANSSON m)
target_compile_definitions(
  bench-runner
  PRIVATE BENCH_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}"
          BENCH_BUILD="${CMAKE_CURRENT_BINARY_DIR}"
          BENCH_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}, ${CMAKE_BUILD_TYPE}"
          BENCH_PAUSES="$<TARGET_FILE:bench-pauses>"
          MAYFLY_COMMAND="$<TARGET_FILE:mayfly_command>"
          MAYFLY_VERSION="${PROJECT_VERSION}"
          RELEASE_VERSION="${release_version}"
          BOEHM_VERSION="${BOEHM_VERSION}"
          MIMALLOC_VERSION="${mimalloc_VERSION}")
add_dependencies(bench-runner bench-pauses mayfly_command)
add_dependencies(bench bench-runner)

if(BUILD_TESTING)
  add_test(NAME bench-runner COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/runner.sh
                                     $<TARGET_FILE:bench-runner>)

  pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
  add_executable(bench-delays tests/delays.c harness/delays.c)
  target_include_directories(bench-delays PRIVATE harness)
  target_link_libraries(bench-delays PRIVATE PkgConfig::CRITERION)
  add_test(NAME bench-delays COMMAND bench-delays -j1)
  set_tests_properties(bench-runner bench-delays PROPERTIES TIMEOUT 300)
endif()
