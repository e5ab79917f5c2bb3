# Builds the workloads once for each peer, and the runner that compares them.
option(MAYFLY_BENCH_PEERS "Build the other peers and the runner, which need more packages" ON)
find_package(Threads REQUIRED)

file(GLOB workload_sources CONFIGURE_DEPENDS harness/*.c workloads/*.c probes/*.c)
list(FILTER workload_sources EXCLUDE REGEX "/startup\\.c$")

# gcc turns a copy of bounded length into `rep movs`, whose start-up would swamp the allocations.
set(workload_flags -fno-builtin-memcpy)

add_custom_target(bench)

function(add_peer peer)
  add_executable(bench-${peer} ${workload_sources})
  add_executable(startup-${peer} probes/startup.c)
  foreach(program bench-${peer} startup-${peer})
    target_include_directories(${program} PRIVATE harness peers)
    target_compile_definitions(${program} PRIVATE PEER_HEADER="with_${peer}.h")
    target_compile_options(${program} PRIVATE ${workload_flags})
    target_link_libraries(${program} PRIVATE Threads::Threads ${ARGN})
    add_dependencies(bench ${program})
  endforeach()
endfunction()

add_peer(mayfly Mayfly::mayfly)
if(NOT MAYFLY_BENCH_PEERS)
  return()
endif()

find_package(mimalloc REQUIRED)
pkg_check_modules(BOEHM REQUIRED IMPORTED_TARGET bdw-gc)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
add_peer(boehm PkgConfig::BOEHM)
add_peer(malloc)
add_peer(mimalloc mimalloc)

# A project has one C compiler, so mayfly-cc builds the Boehm form by a custom command.
function(add_mayfly_cc_program program)
  file(GLOB headers CONFIGURE_DEPENDS harness/*.h peers/*.h workloads/*.h)
  add_custom_command(
    OUTPUT ${program}
    COMMAND mayfly-cc -std=c11 -O2 -g -DNDEBUG -D_GNU_SOURCE [[-DPEER_HEADER="with_boehm.h"]]
            -I${CMAKE_CURRENT_SOURCE_DIR}/harness -I${CMAKE_CURRENT_SOURCE_DIR}/peers
            ${workload_flags} ${ARGN} -o ${program} -pthread -lgc
    DEPENDS mayfly-cc mayfly_cc_hook ${PROJECT_BINARY_DIR}/tools/cc/prefix/guards.bc ${ARGN} ${headers}
    VERBATIM)
  add_custom_target(build-${program} ALL DEPENDS ${program})
  add_dependencies(bench build-${program})
endfunction()

if(TARGET mayfly-cc)
  add_mayfly_cc_program(bench-mayfly-cc ${workload_sources})
  add_mayfly_cc_program(startup-mayfly-cc ${CMAKE_CURRENT_SOURCE_DIR}/probes/startup.c)
  add_custom_target(
    bench-cc
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compiler/run.sh $<TARGET_FILE:mayfly-cc>
            $<TARGET_PROPERTY:mayfly-cc,MAYFLY_CLANG>
    DEPENDS mayfly-cc
    USES_TERMINAL VERBATIM)
endif()

file(GLOB runner_sources CONFIGURE_DEPENDS runner/*.c)
add_executable(bench-runner ${runner_sources})
target_include_directories(bench-runner PRIVATE harness)
target_link_libraries(bench-runner PRIVATE PkgConfig::JANSSON m)
target_compile_definitions(
  bench-runner
  PRIVATE BENCH_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}"
          BENCH_BUILD="${CMAKE_CURRENT_BINARY_DIR}"
          BENCH_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}, ${CMAKE_BUILD_TYPE}"
          MAYFLY_VERSION="${PROJECT_VERSION}"
          BOEHM_VERSION="${BOEHM_VERSION}"
          MIMALLOC_VERSION="${mimalloc_VERSION}")
add_dependencies(bench bench-runner)

if(BUILD_TESTING)
  add_test(NAME bench-checksums
           COMMAND bench-runner --check --suites core,more --repeats 1 --work 0.03 --live 0.02
                   --peers mayfly,mayfly-cc,boehm,malloc,mimalloc)

  pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
  add_executable(bench-delays tests/delays.c harness/delays.c)
  target_include_directories(bench-delays PRIVATE harness)
  target_link_libraries(bench-delays PRIVATE PkgConfig::CRITERION)
  add_test(NAME bench-delays COMMAND bench-delays -j1)
  set_tests_properties(bench-checksums bench-delays PROPERTIES TIMEOUT 300)
endif()
