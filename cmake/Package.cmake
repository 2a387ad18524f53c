# `cpack` in the build folder makes a .deb.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The clcache developers")
set(CPACK_PACKAGE_DESCRIPTION "With clcache, each build of an OpenCL program happens once: in unmodified
programs, through one changed call, or ahead of time.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-opencl-dev, ca-certificates")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/DebianBuiltUsing.cmake)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                OUTPUT_VARIABLE clcache_runtime_archive OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CPACK_CLCACHE_BUILT_IN ${clcache_archives} ${clcache_runtime_archive} ${CLI11_DIR} ${nlohmann_json_DIR}
  ${CLCACHE_TOML_INCLUDE}/toml++ ${CLCACHE_XXHASH_INCLUDE}/xxhash.h)
include(CPack)
