# mayfly-cc. Everything but the driver lives in a private prefix, laid out alike in the build tree
# and when installed, so that no other compiler finds this gc.h or this libgc.

find_program(MAYFLY_LLVM_CONFIG NAMES llvm-config llvm-config-22 llvm-config-21 llvm-config-20
  llvm-config-19 llvm-config-18 llvm-config-17 llvm-config-16 llvm-config-15 llvm-config-14
  DOC "The llvm-config of the LLVM that mayfly-cc uses")

function(ask variable)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

if(MAYFLY_LLVM_CONFIG)
  ask(llvm_version ${MAYFLY_LLVM_CONFIG} --version)
  ask(llvm_programs ${MAYFLY_LLVM_CONFIG} --bindir)
  ask(llvm_headers ${MAYFLY_LLVM_CONFIG} --includedir)
  ask(llvm_library ${MAYFLY_LLVM_CONFIG} --link-shared --libfiles)
  ask(llvm_asserts ${MAYFLY_LLVM_CONFIG} --assertion-mode)
  set(clang ${llvm_programs}/clang)
endif()
if(CMAKE_CROSSCOMPILING OR NOT llvm_version VERSION_GREATER_EQUAL 14 OR NOT EXISTS "${clang}"
   OR NOT EXISTS "${llvm_headers}/llvm-c/Core.h" OR NOT EXISTS "${llvm_library}")
  message(STATUS "Leaving out mayfly-cc: it needs a native build, clang, and LLVM 14 or later "
                 "with its development files")
  return()
endif()
ask(clang_resources ${clang} -print-resource-dir)
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(installed_prefix ${CMAKE_INSTALL_LIBDIR}/mayfly-cc)
configure_file(include/gc.h ${prefix}/include/gc.h COPYONLY)
configure_file(include/gc/gc.h ${prefix}/include/gc/gc.h COPYONLY)
configure_file(bdw-gc.pc ${prefix}/lib/pkgconfig/bdw-gc.pc COPYONLY)
file(CREATE_LINK libmayfly-cc.so ${prefix}/lib/libgc.so SYMBOLIC)
# The driver always links the shared library; an empty archive keeps -Bstatic from finding Boehm's.
file(WRITE ${prefix}/lib/libgc.a "!<arch>\n")

# ---- The library ----

add_library(mayfly_cc_library SHARED lib/allocation.c lib/collection.c lib/finalizers.c lib/hints.c
  lib/libc.c lib/links.c lib/lock.c lib/roots.c lib/statistics.c lib/threads.c)
target_include_directories(mayfly_cc_library PRIVATE include)
target_compile_definitions(mayfly_cc_library PRIVATE __MAYFLY_CC__)
target_compile_options(mayfly_cc_library PRIVATE -fno-plt -fno-semantic-interposition)
target_link_libraries(mayfly_cc_library PRIVATE Mayfly::mayfly ${CMAKE_DL_LIBS})
set_target_properties(mayfly_cc_library PROPERTIES OUTPUT_NAME mayfly-cc C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH "$ORIGIN/../..")

# ---- The hook, with the pass ----

add_library(mayfly_cc_hook MODULE job/compile.c job/hook.c pass/allocations.c pass/calls.c
  pass/emit.c pass/ir.c pass/module.c pass/places.c pass/stores.c pass/values.c words.c)
target_include_directories(mayfly_cc_hook SYSTEM PRIVATE ${llvm_headers})
target_include_directories(mayfly_cc_hook PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(mayfly_cc_hook PRIVATE "CLANG=\"${clang}\""
  $<$<BOOL:${llvm_asserts}>:LLVM_STARTS_ONLY_ONCE>)
# clang itself has no sanitizer's runtime.
target_compile_options(mayfly_cc_hook PRIVATE -fno-sanitize=all)
target_link_options(mayfly_cc_hook PRIVATE -fno-sanitize=all)
target_link_libraries(mayfly_cc_hook PRIVATE ${llvm_library} ${CMAKE_DL_LIBS})
set_target_properties(mayfly_cc_hook PROPERTIES OUTPUT_NAME hook PREFIX "" C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${prefix} INSTALL_RPATH_USE_LINK_PATH ON)

add_custom_command(
  OUTPUT ${prefix}/guards.bc
  COMMAND ${clang} -O2 -fPIC -fno-stack-protector -Wall -Wextra -S -emit-llvm
          -I${PROJECT_SOURCE_DIR}/include
          -MD -MF guards.d -MT ${prefix}/guards.bc
          -o guards.ll ${CMAKE_CURRENT_SOURCE_DIR}/pass/guards.c
  COMMAND ${CMAKE_COMMAND} -DIN=guards.ll -DOUT=stripped.ll
          -P ${CMAKE_CURRENT_SOURCE_DIR}/strip_metadata.cmake
  COMMAND ${clang} -O2 -Xclang -disable-llvm-passes -c -emit-llvm -o ${prefix}/guards.bc stripped.ll
  DEPENDS pass/guards.c strip_metadata.cmake
  DEPFILE guards.d
  VERBATIM)
add_custom_target(mayfly_cc_guards DEPENDS ${prefix}/guards.bc)

# ---- The driver ----

add_executable(mayfly-cc driver/command.c driver/layout.c driver/main.c words.c)
add_dependencies(mayfly-cc mayfly_cc_hook mayfly_cc_guards mayfly_cc_library)
set_target_properties(mayfly-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  MAYFLY_CLANG ${clang} MAYFLY_LLVM_MAJOR ${llvm_major})

function(define_path name from to)
  file(RELATIVE_PATH path ${from} ${to})
  target_compile_definitions(mayfly-cc PRIVATE "${name}=\"${path}\"")
endfunction()

get_target_property(built_libraries Mayfly::mayfly BINARY_DIR)
define_path(BUILT_PREFIX ${PROJECT_BINARY_DIR}/bin ${prefix})
define_path(BUILT_HEADERS ${PROJECT_BINARY_DIR}/bin ${PROJECT_SOURCE_DIR}/include)
define_path(BUILT_LIBRARIES ${PROJECT_BINARY_DIR}/bin ${built_libraries})
define_path(INSTALLED_PREFIX ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/mayfly-cc)
define_path(INSTALLED_HEADERS ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
define_path(INSTALLED_LIBRARIES ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(mayfly-cc PRIVATE "CLANG=\"${clang}\""
  "CLANG_DIRECTORY=\"${llvm_programs}\"" "CLANG_RESOURCES=\"${clang_resources}\"")

if(NOT MAYFLY_INSTALL)
  return()
endif()
install(TARGETS mayfly-cc)
install(TARGETS mayfly_cc_hook DESTINATION ${installed_prefix})
install(TARGETS mayfly_cc_library DESTINATION ${installed_prefix}/lib)
install(DIRECTORY ${prefix}/ DESTINATION ${installed_prefix} FILES_MATCHING
  PATTERN "*.h" PATTERN "*.pc" PATTERN "*.bc" PATTERN "libgc.*")
