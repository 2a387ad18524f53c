# A toolchain file for 64-bit Windows. `tools/setup.sh windows` installs the compiler and the libraries.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.deps/mingw/bin tools)
set(CMAKE_C_COMPILER ${tools}/x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER ${tools}/x86_64-w64-mingw32-g++)
set(CMAKE_RC_COMPILER ${tools}/x86_64-w64-mingw32-windres)

# None of the system's own libraries may be found.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.deps/windows libraries)
set(CMAKE_FIND_ROOT_PATH ${libraries})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
