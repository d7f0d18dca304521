include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/ragged3d)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/ragged3dConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ragged3d TYPE INCLUDE)
install(TARGETS ragged3d ragged3d_cuda EXPORT ragged3dTargets)
install(EXPORT ragged3dTargets NAMESPACE ragged3d:: DESTINATION ${package_dir})
install(FILES cmake/ragged3dConfig.cmake ${PROJECT_BINARY_DIR}/ragged3dConfigVersion.cmake DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/ragged3d)
