include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Paths are relative, so an installation can be moved. The plug-ins and the bundled libraries are in
# LIBDIR/moblur; libraries that are not bundled are found where they were at build time.
set(private_directory ${CMAKE_INSTALL_LIBDIR}/moblur)
file(RELATIVE_PATH private_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/moblur)
set_target_properties(moblur_program PROPERTIES INSTALL_RPATH $ORIGIN/${private_from_bin})
set_target_properties(moblur_library PROPERTIES INSTALL_RPATH $ORIGIN/moblur)
set_target_properties(moblur_raster moblur_color PROPERTIES INSTALL_RPATH $ORIGIN)
# CMake would otherwise reserve room for these paths with empty ones, which mean the working directory.
set_target_properties(moblur_program moblur_library moblur_raster moblur_color PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME moblur)
install(TARGETS moblur_program moblur_raster moblur_color LIBRARY DESTINATION ${private_directory})
install(TARGETS moblur_library EXPORT moblur INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/moblur TYPE INCLUDE)
install(PROGRAMS scripts/moblur-slurm TYPE BIN)

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/moblur)
install(EXPORT moblur NAMESPACE moblur:: FILE moblurTargets.cmake DESTINATION ${config_directory})
write_basic_package_version_file(moblurConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/moblurConfig.cmake ${PROJECT_BINARY_DIR}/moblurConfigVersion.cmake
  DESTINATION ${config_directory})

install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${completion_directory}/moblur DESTINATION ${share}/bash-completion/completions)
install(FILES ${completion_directory}/_moblur DESTINATION ${share}/zsh/site-functions)
install(FILES ${completion_directory}/moblur.fish DESTINATION ${share}/fish/vendor_completions.d)

if(MOBLUR_BUNDLE)
  # All but the system's own: the C library and what comes with it.
  install(CODE "
    cmake_policy(VERSION ${CMAKE_MINIMUM_REQUIRED_VERSION})
    file(GET_RUNTIME_DEPENDENCIES
      EXECUTABLES \"$<TARGET_FILE:moblur_program>\"
      MODULES \"$<TARGET_FILE:moblur_raster>\" \"$<TARGET_FILE:moblur_color>\"
      RESOLVED_DEPENDENCIES_VAR libraries
      POST_EXCLUDE_REGEXES \"^(/usr)?/lib\")
    file(INSTALL \${libraries} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${private_directory}\"
      FOLLOW_SYMLINK_CHAIN MESSAGE_NEVER)"
    COMPONENT bundle)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME moblur-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR moblur)
set(CPACK_PACKAGE_CONTACT moblur)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
