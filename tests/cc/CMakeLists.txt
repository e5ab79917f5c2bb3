# The tests of mayfly-cc are scripts, since what they test is a compiler.

# A library built with a sanitizer needs that compiler's runtime, which mayfly-cc's programs lack.
if(NOT TARGET mayfly-cc OR TESTS_ARE_SLOWED)
  return()
endif()
get_target_property(clang mayfly-cc MAYFLY_CLANG)

function(add_cc_test name script)
  add_test(NAME cc.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(cc.${name} PROPERTIES TIMEOUT 180 SKIP_RETURN_CODE 77 ENVIRONMENT
    "MAYFLY_CC=$<TARGET_FILE:mayfly-cc>;CLANG=${clang};CMAKE=${CMAKE_COMMAND};BUILD=${PROJECT_BINARY_DIR}")
endfunction()

foreach(level O0 O1 O2 O3 Os Oz Og Ofast)
  add_cc_test(idioms.${level} idioms.sh any -${level})
endforeach()
add_cc_test(idioms.hardened idioms.sh any -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-all -fexceptions)
add_cc_test(idioms.literal idioms.sh any -O2 -fno-builtin -fno-strict-aliasing)
add_cc_test(idioms.avx2 idioms.sh avx2 -O3 -mavx2 -mcx16)
add_cc_test(idioms.avx512 idioms.sh avx512bw -O3 -mavx512bw)

foreach(case outputs dependencies linking arguments diagnostics headers plain_code assignments own_functions
             hook structs build_tools installed)
  add_cc_test(driver.${case} driver.sh ${case})
endforeach()

foreach(level O0 O2)
  add_cc_test(untidy.${level} untidy.sh -${level})
endforeach()
