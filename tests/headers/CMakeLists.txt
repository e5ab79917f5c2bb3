# Users' programs are built with no flags of ours, so they cannot link a sanitized library.
if(TESTS_ARE_SLOWED)
  return()
endif()

foreach(compiler gcc clang g++ clang++)
  add_test(NAME headers_${compiler} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${compiler}
                                            $<TARGET_FILE_DIR:mayfly>)
  set_tests_properties(headers_${compiler} PROPERTIES TIMEOUT 600)
endforeach()
