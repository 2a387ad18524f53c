#!/usr/bin/env bash
# Cross-builds the libraries that clcache needs on Windows into .deps/windows. tools/setup.sh runs it.
# The sources are Debian 13's, because hiredis builds for Windows only from version 1.0 on.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.deps/windows
toolchain=$PWD/cmake/MinGW.cmake
[ ! -e "$prefix/complete" ] || exit 0
echo "Building libraries for Windows"
rm -rf "$prefix"
work=$prefix/work
mkdir -p "$work"/{lists/partial,cache} "$prefix"/{include,lib,licenses}
cd "$work"

# These are used through their headers alone, so the system's packages serve.
for package in libcli11-dev nlohmann-json3-dev libtomlplusplus-dev libxxhash-dev doctest-dev opencl-c-headers; do
    dpkg-query --listfiles $package | sed -n -E 's#^/usr/((include|(lib|share)/cmake)/.+)#\1#p' |
        tar --create --directory /usr --no-recursion --files-from - | tar --extract --directory "$prefix"
    cp /usr/share/doc/$package/copyright "$prefix/licenses/${package%-dev}.txt"
done
sed -i "s#\"/usr#\"$prefix#" "$prefix"/lib/cmake/doctest/*

# The compiler's own run-time libraries are linked in too.
cp /usr/share/doc/mingw-w64-common/copyright "$prefix/licenses/mingw-w64.txt"
cp /usr/share/doc/gcc-mingw-w64-base/copyright "$prefix/licenses/gcc.txt"

# Before GCC 12.3, std::filesystem::path writes narrow text as UTF-8 but reads it in the C locale.
# This copy of its header, which is found first, reads UTF-8 as later versions do.
mkdir "$prefix/include/bits"
sed 's/struct _UCvt : std::codecvt<wchar_t, char, std::mbstate_t>/struct _UCvt : std::codecvt_utf8_utf16<wchar_t>/' \
    "$(x86_64-w64-mingw32-g++-posix -print-file-name=include/c++/bits/fs_path.h)" >"$prefix/include/bits/fs_path.h"

# Windows gets its OpenCL.dll with the drivers. Linking needs only the names of its functions.
{ echo EXPORTS && grep -oE '^cl[A-Za-z0-9]+' "$prefix/include/CL/cl.h"; } >OpenCL.def
x86_64-w64-mingw32-dlltool --input-def OpenCL.def --dllname OpenCL.dll --output-lib "$prefix/lib/libOpenCL.a"

echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" >sources.list
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/none
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source fmtlib libzstd hiredis curl sqlite3 >/dev/null 2>&1
for source in */debian/copyright; do cp "$source" "$prefix/licenses/${source%%-*}.txt"; done

build() {
    cmake -S "$1" -B "$1/windows" -G Ninja --log-level=ERROR -Wno-dev --toolchain "$toolchain" \
        --install-prefix "$prefix" -DCMAKE_BUILD_TYPE=MinSizeRel -DBUILD_SHARED_LIBS=OFF "${@:2}" >/dev/null
    cmake --build "$1/windows" --target install >/dev/null
}

build_sqlite() {
    cd sqlite3-*/
    { ./configure --disable-tcl && make sqlite3.c; } >/dev/null 2>&1
    x86_64-w64-mingw32-gcc-posix -O1 -w -c sqlite3.c
    x86_64-w64-mingw32-ar rcs "$prefix/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$prefix/include"
}

build_sqlite &
build fmtlib-*/ -DFMT_TEST=OFF -DFMT_DOC=OFF
build libzstd-*/build/cmake -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 -DZSTD_BUILD_{SHARED,PROGRAMS,TESTS}=OFF \
    -DZSTD_{LEGACY,MULTITHREAD}_SUPPORT=OFF -DZSTD_BUILD_DICTBUILDER=OFF
build hiredis-*/ -DDISABLE_TESTS=ON
# With Schannel, TLS and the trusted certificates are those of Windows.
build curl-*/ -DCURL_USE_SCHANNEL=ON -DHTTP_ONLY=ON -DCMAKE_UNITY_BUILD=ON -DPICKY_COMPILER=OFF \
    -DBUILD_{CURL_EXE,TESTING,EXAMPLES,LIBCURL_DOCS,MISC_DOCS}=OFF -DENABLE_CURL_MANUAL=OFF \
    -DCURL_{USE_LIBPSL,USE_LIBSSH2,ZLIB,BROTLI,ZSTD}=OFF -DUSE_{NGHTTP2,LIBIDN2}=OFF
wait $!

cd "$prefix"
rm -rf "$work"
touch complete
