# A toolchain file for x86-64 Linux from glibc 2.28 on. `tools/setup.sh package` installs the toolchain.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.deps/glibc228 toolchain)
set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_BUILD_RPATH ${toolchain}/lib)

# None of the system's own libraries may be found.
set(CMAKE_FIND_ROOT_PATH ${toolchain})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${toolchain}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
