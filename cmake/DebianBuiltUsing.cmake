# Run by CPack. It names the source packages whose code is in our own files, so that a security
# update to one of them can lead to a rebuild: see Static-Built-Using in deb-control(5).
set(sources "")
foreach(path IN LISTS CPACK_CLCACHE_BUILT_IN)
  file(REAL_PATH ${path} path)
  execute_process(COMMAND dpkg-query --search ${path} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^ ,]+)[:,] ")
    execute_process(COMMAND dpkg-query --show [[--showformat=${source:Package} (= ${source:Version})]] ${CMAKE_MATCH_1}
                    OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND sources "${source}")
  endif()
endforeach()
list(JOIN sources ", " sources)
# CPack has no variable for this field, so it follows another.
string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS "\nStatic-Built-Using: ${sources}")
