# MinGW's own import library can lose its functions under Microsoft's linker. So it is replaced with
# a clcache.lib in Microsoft's format, which both linkers take.
if(MINGW)
  find_program(CLCACHE_DLLTOOL llvm-dlltool REQUIRED)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/clcache.def)
  set_target_properties(clcache PROPERTIES IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
  target_link_options(clcache PRIVATE LINKER:--output-def,${exports})
  add_custom_command(TARGET clcache POST_BUILD
    COMMAND ${CLCACHE_DLLTOOL} -m i386:x86-64 -D clcache.dll -d ${exports} -l $<TARGET_LINKER_FILE:clcache>)
endif()
