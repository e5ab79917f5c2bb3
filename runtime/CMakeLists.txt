pkg_check_modules(MAYFLY_URCU REQUIRED IMPORTED_TARGET GLOBAL liburcu-cds)
find_package(Threads REQUIRED)

# A port is a folder of os/ that provides what the headers beside it declare.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
file(GLOB port CONFIGURE_DEPENDS os/${system}/*.c)
if(NOT port)
  message(FATAL_ERROR "Mayfly has no port to ${CMAKE_SYSTEM_NAME}: it runs on Linux")
endif()
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(APPEND sources ${port})
function(add_runtime_objects name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(${name} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC PkgConfig::MAYFLY_URCU Threads::Threads)
  # Signal handlers must not meet lazy binding, and cancellation unwinds through the interposers.
  # Optimised and unsanitized even in a debug build of a parent project, which is not debugging it.
  target_compile_options(
    ${name} PRIVATE -fno-plt -fno-semantic-interposition -fasynchronous-unwind-tables
                    -ftls-model=initial-exec -fno-lto
                    "$<$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>:-O2;-fno-sanitize=all>")
endfunction()
add_runtime_objects(mayfly_objects ${sources})

# A sanitizer calls sigaction and pthread_create before it can run instrumented code.
set(unsanitized ${sources})
list(FILTER unsanitized INCLUDE REGEX "/threads/(handlers|interpose|launch)\\.c$|/linux/(originals|threads)\\.c$")
set_target_properties(mayfly_objects PROPERTIES MAYFLY_UNSANITIZED "${unsanitized}")
set_source_files_properties(${unsanitized} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_library(mayfly SHARED $<TARGET_OBJECTS:mayfly_objects>)
set_target_properties(mayfly PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION
                                                                   ${PROJECT_VERSION_MAJOR})
# Its threads and its signal handler outlive a dlclose.
target_link_options(mayfly PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:--as-needed
                                   -static-libgcc LINKER:--eh-frame-hdr)

# An archive holds one object whose internal names are local, so that they cannot clash with a
# program's, and so that linking any part of it links the interposers too.
if(CMAKE_C_COMPILER_TARGET)
  set(target_flag --target=${CMAKE_C_COMPILER_TARGET})
endif()
function(add_archive name file objects)
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/${file}.o)
  add_custom_command(
    OUTPUT ${whole}
    COMMAND ${CMAKE_C_COMPILER} ${target_flag} -r -nostdlib -o ${whole} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole}
    DEPENDS ${ARGN} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(mayfly_${name} STATIC ${whole})
  set_target_properties(mayfly_${name} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${name}
                                                  LINKER_LANGUAGE C)
  add_library(Mayfly::${name} ALIAS mayfly_${name})
endfunction()
add_archive(static mayfly $<TARGET_OBJECTS:mayfly_objects> mayfly_objects)

# For -static, the files that meet the C library by name are compiled again. The linker's options
# that lead calls to the interposers are written beside the archive.
set(named "/(linux/(glibc[a-z_]*|modules|musl|originals|threads)|threads/(blocking|handlers|launch)|fibers/contexts)\\.c")
list(FILTER sources INCLUDE REGEX ${named})
add_runtime_objects(mayfly_wrapping_objects ${sources})
target_compile_definitions(mayfly_wrapping_objects PRIVATE MAYFLY_STATIC)
set_target_properties(mayfly_wrapping_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_archive(
  fully_static mayfly-static
  "$<FILTER:$<TARGET_OBJECTS:mayfly_objects>,EXCLUDE,${named}>;$<TARGET_OBJECTS:mayfly_wrapping_objects>"
  mayfly_objects mayfly_wrapping_objects)
set(wraps ${CMAKE_CURRENT_BINARY_DIR}/mayfly-static.options)
add_custom_command(
  TARGET mayfly_fully_static POST_BUILD
  COMMAND sh ${PROJECT_SOURCE_DIR}/cmake/wrap_options.sh ${CMAKE_NM} $<TARGET_FILE:mayfly_fully_static>
          ${wraps} ${CMAKE_C_COMPILER} ${target_flag}
  BYPRODUCTS ${wraps} VERBATIM)
target_link_options(
  mayfly_fully_static INTERFACE -static
  LINKER:@$<TARGET_FILE_DIR:Mayfly::fully_static>/mayfly-static.options)
target_link_libraries(mayfly_fully_static PRIVATE ${MAYFLY_URCU_STATIC_LDFLAGS} Threads::Threads)

foreach(library mayfly mayfly_static mayfly_fully_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
foreach(library mayfly mayfly_static)
  target_link_libraries(${library} PRIVATE PkgConfig::MAYFLY_URCU Threads::Threads)
endforeach()
add_library(Mayfly::mayfly ALIAS mayfly)
