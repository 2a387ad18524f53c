# libclcache.a holds one object with all that it needs, in which only clcache's own functions are
# global. So a C or Fortran program can link it, and its zstd or C++ runtime meets no other.
set(object ${CMAKE_CURRENT_BINARY_DIR}/clcache.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${object} $<TARGET_OBJECTS:clcache_api>
          $<TARGET_FILE:clcache_core> ${clcache_archives} -l:libstdc++.a
          -Wl,--force-group-allocation,-d
  # Weakening is the only way to make the C++ runtime's unique symbols local.
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* ${object}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=clcache* ${object}
  DEPENDS clcache_core clcache_api $<TARGET_OBJECTS:clcache_api>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(clcache_static STATIC ${object})
add_library(clcache::static ALIAS clcache_static)
set_target_properties(clcache_static PROPERTIES OUTPUT_NAME clcache EXPORT_NAME static LINKER_LANGUAGE C
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_include_directories(clcache_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(clcache_static INTERFACE OpenCL::OpenCL ${clcache_shared_libraries} m pthread dl)
