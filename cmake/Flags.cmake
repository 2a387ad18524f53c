set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and scanning would rule out a unity build
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CLCACHE_WERROR})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # the static library is made from plain objects
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})

# The program and the libraries find each other by relative paths, here as after installing.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
if(IS_ABSOLUTE ${CMAKE_INSTALL_BINDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}${CMAKE_INSTALL_FULL_BINDIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}${CMAKE_INSTALL_FULL_LIBDIR})
endif()
if(WIN32) # a DLL is found beside the program
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX)
endif()
file(RELATIVE_PATH clcache_lib_to_bin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(RELATIVE_PATH clcache_bin_to_lib ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# Compiling files together takes a third of the time. -DCMAKE_UNITY_BUILD=OFF suits editing better.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 28)
endif()

if(MSVC)
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded$<$<CONFIG:Debug>:Debug>)
  add_compile_options(/utf-8 /bigobj /permissive- /Zc:preprocessor /W3)
  add_link_options(/INCREMENTAL:NO) # clcache.exe and clcache.dll would share one .ilk file
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
  return()
endif()

add_compile_options(-Wall -Wextra -Wpedantic -ffunction-sections -fdata-sections
                    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wshadow;-Wconversion;-Wno-missing-field-initializers>")
# Each page of code that a hit touches is a page fault, so smaller code is faster here. A project
# that fetches clcache and names no build type still gets fast hits.
add_compile_options($<$<OR:$<CONFIG:Release>,$<STREQUAL:$<CONFIG>,>>:-O2>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

if(CMAKE_UNITY_BUILD)
  # Each file then sees the names in those before it, and GCC takes it for a header.
  add_compile_options(-Wno-shadow "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wshadow=local;-Wno-subobject-linkage>")
endif()

if(CLCACHE_SANITIZE)
  set(clcache_sanitize -fsanitize=${CLCACHE_SANITIZE} -fno-sanitize-recover=all -g1)
  set(clcache_own_runtime LINKER:--exclude-libs,libzstd.a:libcrypto.a)
elseif(MINGW)
  set(clcache_own_runtime -static) # no DLL of the compiler's has to be shipped
  add_compile_options(-Wa,-mbig-obj)
  link_libraries(stdc++exp) # for std::print on a console
else()
  # The system's libstdc++, once loaded, hides a driver that needs a newer one.
  set(clcache_own_runtime -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()
