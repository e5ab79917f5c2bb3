# The program that draws the picture in docs/design.md.
add_executable(draw_cycle ${PROJECT_SOURCE_DIR}/docs/cycle.c)
target_link_libraries(draw_cycle PRIVATE mayfly)
add_test(NAME draw_cycle COMMAND draw_cycle)

find_program(SPIN spin)
if(NOT SPIN)
  message(STATUS "Spin is not installed, so the model will not be checked")
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS searches)
file(STRINGS searches rows REGEX "^[a-z]")
foreach(row ${rows})
  string(REGEX MATCH "^[^ ]+" name "${row}")
  add_test(NAME model_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${name})
  set_tests_properties(model_${name} PROPERTIES TIMEOUT 600)
endforeach()
