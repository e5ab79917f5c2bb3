# Readers' programs are built with no flags of ours, so they cannot link a sanitized library.
if(TESTS_ARE_SLOWED)
  return()
endif()

add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${CMAKE_C_COMPILER}
                             $<TARGET_FILE_DIR:mayfly>)
set_tests_properties(manual PROPERTIES TIMEOUT 600)
