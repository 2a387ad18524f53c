include(CMakePackageConfigHelpers)

install(TARGETS clcache clcache_cli EXPORT clcache INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(WIN32)
  install(TARGETS clcache_layer clcache_courier DESTINATION ${CMAKE_INSTALL_BINDIR})
else()
  install(TARGETS clcache_static EXPORT clcache INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(TARGETS clcache_layer DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(TARGETS clcache_courier DESTINATION ${CMAKE_INSTALL_LIBDIR}/clcache)
endif()
install(DIRECTORY include/clcache TYPE INCLUDE)

set(clcache_doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/clcache)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${clcache_doc_folder})
install(DIRECTORY docs examples DESTINATION ${clcache_doc_folder})

install(FILES tools/clcache/completions/_clcache DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES tools/clcache/completions/clcache.bash RENAME clcache
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(clcache_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/clcache)
install(EXPORT clcache NAMESPACE clcache:: FILE clcacheTargets.cmake DESTINATION ${clcache_package_folder})
write_basic_package_version_file(clcacheConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/clcacheConfig.cmake ${PROJECT_BINARY_DIR}/clcacheConfigVersion.cmake
        DESTINATION ${clcache_package_folder})

file(RELATIVE_PATH clcache_pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN clcache_shared_libraries " " clcache_pc_libraries)
configure_file(cmake/clcache.pc.in clcache.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/clcache.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
