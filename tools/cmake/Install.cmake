# The install rules, and CPack's .deb and tarball.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

block()
  set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)

  # The loader and the command line need protobuf, so they are a set of their own, unless
  # the stock engine needs the loader too.
  function(_tenon_install set)
    list(REMOVE_DUPLICATES ARGN)
    foreach(name IN LISTS ARGN)
      if(NOT TARGET tenon_${name})
        continue()
      endif()
      set_target_properties(tenon_${name} PROPERTIES EXPORT_NAME ${name} EXCLUDE_FROM_ALL OFF)
      install(TARGETS tenon_${name} EXPORT ${set} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    endforeach()
    install(EXPORT ${set} NAMESPACE tenon:: DESTINATION ${config_dir})
  endfunction()
  _tenon_routines_libraries(routines ${stock_mask} "${stock_isas}" ALL)
  list(TRANSFORM routines REPLACE "^tenon::" "")
  set(libraries headers runtime plugins ${routines} stock program kernels ${stock_providers})
  if(openvino IN_LIST stock_providers)
    _tenon_install(Targets ${libraries} opencl onnx cli c_api)
  else()
    _tenon_install(Targets ${libraries})
    if(TARGET tenon_onnx)
      _tenon_install(OnnxTargets onnx cli c_api)
    endif()
  endif()

  # In a folder of its own, so that it replaces nothing.
  if(TARGET tenon_c_library)
    set_target_properties(tenon_c_library PROPERTIES EXCLUDE_FROM_ALL OFF)
    install(TARGETS tenon_c_library LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tenon)
  endif()

  install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/
                    ${PROJECT_BINARY_DIR}/generated/tenon_stock/include/
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
          REGEX "/io/onnx[^/]*\\.(ipp|proto)$" EXCLUDE)
  install(DIRECTORY tools/cmake/ DESTINATION ${config_dir}
          REGEX "/(Development|Install|Lister|Onnx|Platform|Plugins|WriteRelease|aarch64-linux-gnu)\\.cmake$|\\.in$" EXCLUDE)
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS
          REGEX "/(build|__pycache__)$" EXCLUDE)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
  # The other files that the docs link to.
  foreach(file include/tenon/ops/operators.txt tests/support/known_misses.txt
               tests/support/without_wait_async.js tests/unit/graph/own_rules.hpp tests/unit/kernel/blend.hpp)
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
  endforeach()

  set(stem ${PROJECT_BINARY_DIR}/package/tenonConfig)
  configure_package_config_file(tools/cmake/tenonConfig.cmake.in ${stem}.cmake
    INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
  write_basic_package_version_file(${stem}Version.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${stem}.cmake ${stem}Version.cmake DESTINATION ${config_dir})
endblock()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_VENDOR "The tenon project")
  set(CPACK_PACKAGE_CONTACT "The tenon project" CACHE STRING "The maintainer of the .deb")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libstdc++6 (>= 12), libboost-dev (>= 1.74), libxsimd-dev, libeigen3-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libprotobuf-dev, libre2-dev, libarchive-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libbenchmark-dev, ocl-icd-opencl-dev, libxnnpack0")
  include(CPack)
endif()
