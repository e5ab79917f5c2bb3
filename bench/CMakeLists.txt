# Builds the workloads once for each peer, and the runner that compares them.
find_package(Threads REQUIRED)
find_package(mimalloc REQUIRED)
pkg_check_modules(BOEHM REQUIRED IMPORTED_TARGET bdw-gc)

set(workload_sources
    harness/delays.c
    harness/main.c
    workloads/cache.c
    workloads/interpreter.c
    workloads/programs.c
    workloads/queue.c
    workloads/splay.c
    workloads/trees.c)

add_custom_target(bench)

function(add_peer peer)
  add_executable(bench-${peer} ${workload_sources})
  target_include_directories(bench-${peer} PRIVATE harness peers)
  target_compile_definitions(bench-${peer} PRIVATE PEER_HEADER="with_${peer}.h")
  target_link_libraries(bench-${peer} PRIVATE Threads::Threads ${ARGN})
  add_dependencies(bench bench-${peer})
endfunction()

if(TARGET Mayfly::mayfly)
  add_peer(mayfly Mayfly::mayfly)
endif()
add_peer(boehm PkgConfig::BOEHM)
add_peer(malloc)
add_peer(mimalloc mimalloc)
