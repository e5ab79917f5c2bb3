# The tests of mayfly-cc and of `mayfly run` are scripts, since what they test are commands.

# A library built with a sanitizer needs that compiler's runtime, which these programs lack.
if(NOT TARGET mayfly-cc OR TESTS_ARE_SLOWED)
  return()
endif()

function(add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set(environment MAYFLY_CC=$<TARGET_FILE:mayfly-cc> MAYFLY=$<TARGET_FILE:mayfly_command>
                  COMPILER=${CMAKE_C_COMPILER} CMAKE=${CMAKE_COMMAND} BUILD=${PROJECT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endfunction()

foreach(case outputs dependencies linking arguments diagnostics headers assignments other_driver
             early_library build_tools installed)
  add_script_test(cc.${case} driver.sh ${case})
endforeach()
add_script_test(cc.untidy untidy.sh -O2)

foreach(case replaces loads says_why statuses installed)
  add_script_test(run.${case} run.sh ${case})
endforeach()
# An installation writes its manifest into the build directory.
set_tests_properties(cc.installed run.installed PROPERTIES RESOURCE_LOCK install)
