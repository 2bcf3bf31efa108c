include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rankstream)
install(TARGETS rankstream_cli)
install(TARGETS rankstream EXPORT rankstream-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/rankstream TYPE INCLUDE)
install(EXPORT rankstream-targets NAMESPACE rankstream:: DESTINATION ${package_folder})
write_basic_package_version_file(rankstream-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rankstream-config.cmake cmake/linked-libraries.cmake
              ${PROJECT_BINARY_DIR}/rankstream-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
