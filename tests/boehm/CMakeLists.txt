if(NOT TARGET mayfly_gc)
  return()
endif()

set(sources cases.c collections.c finalizers.c kinds.c memory.c roots.c threads.c)

function(add_cases name program)
  add_test(NAME boehm.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh
                                      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
  set_tests_properties(boehm.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${ARGN}")
endfunction()

add_executable(test_boehm ${sources})
target_compile_definitions(test_boehm PRIVATE MAYFLY_OWN_GC_H)
target_link_libraries(test_boehm PRIVATE mayfly_gc Mayfly::mayfly Threads::Threads ${CMAKE_DL_LIBS})
add_cases(interface test_boehm)
# The next two vary nothing that depends on the processor, and take minutes in an emulator.
if(NOT CMAKE_CROSSCOMPILING)
  add_cases(untracked test_boehm MAYFLY_TRACKING=0)
endif()
# ThreadSanitizer takes minutes over this too, and meets torture in the property tests.
if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_C_FLAGS MATCHES -fsanitize=thread)
  add_cases(tortured test_boehm MAYFLY_VERIFY=1 MAYFLY_TORTURE=1)
endif()

# The same cases, built for Boehm's collector, pass on it and with Mayfly's library in its place.
pkg_check_modules(BOEHM QUIET IMPORTED_TARGET bdw-gc>=8.2)
if(BOEHM_FOUND AND NOT TESTS_ARE_SLOWED)
  add_executable(test_boehm_peer ${sources})
  target_link_libraries(test_boehm_peer PRIVATE PkgConfig::BOEHM Threads::Threads)
  add_dependencies(test_boehm_peer mayfly_gc)
  add_cases(peer test_boehm_peer)
  add_cases(replaced test_boehm_peer "LD_PRELOAD=$<TARGET_FILE:mayfly>:$<TARGET_FILE:mayfly_gc>")
  add_test(NAME boehm.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh
                                      ${pkgcfg_lib_BOEHM_gc} $<TARGET_FILE:mayfly_gc>)
endif()
