# Readers' programs are built with no flags of ours, so they cannot link a sanitized library.
if(TESTS_ARE_SLOWED)
  return()
endif()

add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${CMAKE_C_COMPILER}
                             $<TARGET_FILE_DIR:mayfly>)
set_tests_properties(manual PROPERTIES TIMEOUT 600)
if(TARGET mayfly_analysis)
  add_test(NAME walk_through COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/walk_through.sh ${CMAKE_C_COMPILER}
                                     $<TARGET_FILE_DIR:mayfly> $<TARGET_FILE_DIR:mayfly_command>)
  add_test(NAME lines COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lines.sh ${CMAKE_C_COMPILER}
                              $<TARGET_FILE_DIR:mayfly> $<TARGET_FILE:mayfly_command>)
  set_tests_properties(walk_through lines PROPERTIES TIMEOUT 600)
endif()
