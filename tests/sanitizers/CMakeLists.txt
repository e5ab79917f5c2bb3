# These programs bring their own sanitizer to the ordinary library.
if(TESTS_ARE_SLOWED)
  return()
endif()

foreach(compiler gcc clang)
  foreach(sanitizer address thread)
    set(name ${sanitizer}_sanitizer_${compiler})
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${compiler} ${sanitizer}
                                  $<TARGET_FILE_DIR:mayfly>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  endforeach()
endforeach()
