if(NOT TARGET mayfly_gc)
  return()
endif()

add_executable(test_boehm interface.c)
target_link_libraries(test_boehm PRIVATE mayfly_gc Threads::Threads)

function(add_cases name program)
  add_test(NAME boehm.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh
                                      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
  set_tests_properties(boehm.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${ARGN}")
endfunction()

add_cases(interface test_boehm)
add_cases(untracked test_boehm MAYFLY_TRACKING=0)
add_cases(tortured test_boehm MAYFLY_VERIFY=1 MAYFLY_TORTURE=1)
