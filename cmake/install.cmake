# Installs the libraries and headers, with the files by which pkg-config and CMake find them. Those
# name no absolute path, so an installation can be moved, or given its prefix at install time.
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Mayfly)

install(DIRECTORY include/mayfly TYPE INCLUDE)
install(FILES include/mayfly.h TYPE INCLUDE)
install(TARGETS mayfly EXPORT MayflyShared)
install(TARGETS mayfly_static mayfly_fully_static EXPORT MayflyStatic)
install(FILES ${PROJECT_BINARY_DIR}/runtime/mayfly-static.options TYPE LIB)
install(EXPORT MayflyShared NAMESPACE Mayfly:: DESTINATION ${package_directory})
install(EXPORT MayflyStatic NAMESPACE Mayfly:: DESTINATION ${package_directory})

write_basic_package_version_file(MayflyConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/MayflyConfig.cmake ${PROJECT_BINARY_DIR}/MayflyConfigVersion.cmake
        DESTINATION ${package_directory})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN MAYFLY_URCU_STATIC_LDFLAGS " " urcu_flags)
set(at @)
foreach(file mayfly.pc mayfly-static.pc)
  configure_file(cmake/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
