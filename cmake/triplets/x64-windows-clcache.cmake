# For vcpkg: everything is linked statically, but the OpenCL loader must be the system's DLL.
set(VCPKG_TARGET_ARCHITECTURE x64)
set(VCPKG_CRT_LINKAGE static)
set(VCPKG_LIBRARY_LINKAGE static)
if(PORT STREQUAL opencl)
  set(VCPKG_LIBRARY_LINKAGE dynamic)
endif()
