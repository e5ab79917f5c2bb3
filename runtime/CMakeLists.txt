pkg_check_modules(MAYFLY_URCU REQUIRED IMPORTED_TARGET GLOBAL liburcu-cds)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c ${PROJECT_SOURCE_DIR}/barriers/*.c)
add_library(mayfly_objects OBJECT ${sources})
set_target_properties(mayfly_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET
                                                                             hidden)
target_include_directories(mayfly_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mayfly_objects PUBLIC PkgConfig::MAYFLY_URCU Threads::Threads)
# Signal handlers must not meet lazy binding, and cancellation unwinds through the interposers.
# Optimised and unsanitized even in a debug build of a parent project: the collector is not what it debugs.
target_compile_options(
  mayfly_objects PRIVATE -fno-plt -fno-semantic-interposition -fasynchronous-unwind-tables
                         -ftls-model=initial-exec -fno-lto "$<$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>:-O2;-fno-sanitize=all>")
# A sanitizer calls sigaction and pthread_create before it can run instrumented code.
set(unsanitized ${sources})
list(FILTER unsanitized INCLUDE REGEX "/threads/(handlers|interpose|launch)\\.c$|/linux/(originals|threads)\\.c$")
set_target_properties(mayfly_objects PROPERTIES MAYFLY_UNSANITIZED "${unsanitized}")
set_source_files_properties(${unsanitized} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_library(mayfly SHARED $<TARGET_OBJECTS:mayfly_objects>)
set_target_properties(mayfly PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION
                                                                   ${PROJECT_VERSION_MAJOR})
# Its threads and its signal handler outlive a dlclose.
target_link_options(mayfly PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:--as-needed)

# The archive holds one object whose internal names are local, so that they cannot clash with a
# program's, and so that linking any part of it links the interposers too.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/mayfly.o)
if(CMAKE_C_COMPILER_TARGET)
  set(target_flag --target=${CMAKE_C_COMPILER_TARGET})
endif()
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${CMAKE_C_COMPILER} ${target_flag} -r -nostdlib -o ${whole}
          $<TARGET_OBJECTS:mayfly_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole}
  DEPENDS mayfly_objects $<TARGET_OBJECTS:mayfly_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(mayfly_static STATIC ${whole})
set_target_properties(mayfly_static PROPERTIES OUTPUT_NAME mayfly EXPORT_NAME static LINKER_LANGUAGE
                                                                                     C)

foreach(library mayfly mayfly_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE PkgConfig::MAYFLY_URCU Threads::Threads)
endforeach()
add_library(Mayfly::mayfly ALIAS mayfly)
add_library(Mayfly::static ALIAS mayfly_static)
