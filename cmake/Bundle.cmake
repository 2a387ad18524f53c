# For a release: the programs are installed with the shared libraries that they need, from the conda
# environment CLCACHE_BUNDLE_FROM. Nothing that is loaded into an application needs those.

# The courier's DT_RPATH comes before LD_LIBRARY_PATH, where a cluster's modules put other versions.
# The command line has a DT_RUNPATH, because the drivers that it loads would inherit a DT_RPATH.
set_target_properties(clcache_courier PROPERTIES INSTALL_RPATH $ORIGIN/bundled)
target_link_options(clcache_courier PRIVATE LINKER:--disable-new-dtags)
set_target_properties(clcache_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib/clcache/bundled)
target_link_options(clcache_cli PRIVATE LINKER:--enable-new-dtags)

# Most of the archive would be the debugging information of that environment's C++ runtime.
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_STRIP}]] --strip-debug
  --enable-deterministic-archives \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/libclcache.a\")")
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND python3 [[${PROJECT_SOURCE_DIR}/tools/bundle.py]]
  [[${CLCACHE_BUNDLE_FROM}]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")")
