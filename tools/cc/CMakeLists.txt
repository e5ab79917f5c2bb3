# mayfly-cc, a driver over the system's compiler.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(../layout/layout.cmake)

add_executable(mayfly-cc command.c main.c words.c)
set_target_properties(mayfly-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_finds_mayfly(mayfly-cc ${PROJECT_BINARY_DIR}/bin)
if(MAYFLY_INSTALL)
  install(TARGETS mayfly-cc)
endif()
