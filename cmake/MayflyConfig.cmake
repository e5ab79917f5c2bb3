# Defines Mayfly::mayfly, and Mayfly::static and Mayfly::fully_static if liburcu's development files
# are there to link them with. `find_package(Mayfly COMPONENTS static)` insists on that.
include(${CMAKE_CURRENT_LIST_DIR}/MayflyShared.cmake)

find_package(Threads QUIET)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(MAYFLY_URCU QUIET IMPORTED_TARGET liburcu-cds)
endif()
if(TARGET PkgConfig::MAYFLY_URCU AND TARGET Threads::Threads)
  include(${CMAKE_CURRENT_LIST_DIR}/MayflyStatic.cmake)
  set(Mayfly_static_FOUND TRUE)
endif()

foreach(_mayfly_component IN LISTS Mayfly_FIND_COMPONENTS)
  if(Mayfly_FIND_REQUIRED_${_mayfly_component} AND NOT Mayfly_${_mayfly_component}_FOUND)
    set(Mayfly_FOUND FALSE)
    set(Mayfly_NOT_FOUND_MESSAGE
        "The only component is 'static', which needs pkg-config and liburcu's development files.")
  endif()
endforeach()
