# Users' programs are built with no flags of ours, so they cannot link a sanitized library.
if(CMAKE_CROSSCOMPILING OR CMAKE_C_FLAGS MATCHES -fsanitize OR NOT MAYFLY_INSTALL)
  return()
endif()

set(ways exports pkg_config find_package fetch_content)
find_program(DPKG_DEB dpkg-deb)
if(DPKG_DEB)
  list(APPEND ways deb)
endif()
foreach(way ${ways})
  add_test(NAME package_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use.sh ${way}
                                       ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
  set_tests_properties(package_${way} PROPERTIES TIMEOUT 600 LABELS package RESOURCE_LOCK install
                                                 ENVIRONMENT CC=${CMAKE_C_COMPILER})
endforeach()
