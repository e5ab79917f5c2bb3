# libgc.so.1, which takes the place of Boehm's. It lives in a private prefix, laid out alike in the
# build tree and when installed, so that only programs that ask for it get it.

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(installed_prefix ${CMAKE_INSTALL_LIBDIR}/mayfly)

configure_file(include/gc.h ${prefix}/include/gc.h COPYONLY)
configure_file(include/mayfly_gc.h ${prefix}/include/mayfly_gc.h COPYONLY)
foreach(name gc.h gc_disclaim.h gc_gcj.h gc_mark.h gc_typed.h javaxfc.h)
  configure_file(include/header.h.in ${prefix}/include/gc/${name} @ONLY)
endforeach()
configure_file(bdw-gc.pc ${prefix}/lib/pkgconfig/bdw-gc.pc COPYONLY)
# mayfly-cc always links the shared library; an empty archive keeps -Bstatic from finding Boehm's.
file(WRITE ${prefix}/lib/libgc.a "!<arch>\n")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(mayfly_gc SHARED ${sources})
target_include_directories(mayfly_gc PRIVATE include INTERFACE ${prefix}/include)
target_compile_options(mayfly_gc PRIVATE -fno-plt -fno-semantic-interposition
                                         -fasynchronous-unwind-tables -ftls-model=initial-exec)
set_source_files_properties(dlopen.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
# The collector keeps calling its hooks after a dlclose.
target_link_options(mayfly_gc PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
target_link_libraries(mayfly_gc PRIVATE Mayfly::mayfly ${CMAKE_DL_LIBS})
set_target_properties(mayfly_gc PROPERTIES OUTPUT_NAME gc SOVERSION 1 C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib INSTALL_RPATH "$ORIGIN/../..")

if(MAYFLY_INSTALL)
  install(TARGETS mayfly_gc DESTINATION ${installed_prefix}/lib)
  install(DIRECTORY ${prefix}/ DESTINATION ${installed_prefix} FILES_MATCHING
    PATTERN "*.h" PATTERN "*.pc" PATTERN "*.a")
endif()
