#!/usr/bin/env bash
# Cross-builds the libraries that clcache needs on Windows into .deps/windows. tools/setup.sh runs it.
# The sources are Debian 13's, because hiredis builds for Windows only from version 1.0 on.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.deps/windows
mingw=$PWD/.deps/mingw/bin/x86_64-w64-mingw32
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
cp -r "$prefix/../mingw/share/licenses/gcc" "$prefix/licenses"
runtime=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$prefix"/../mingw/conda-meta/*-crt-*.json)
cp "$runtime/info/licenses/COPYING" "$prefix/licenses/mingw-w64.txt"

# Windows gets its OpenCL.dll with the drivers. Linking needs only the names of its functions.
{ echo EXPORTS && grep -oE '^cl[A-Za-z0-9]+' "$prefix/include/CL/cl.h"; } >OpenCL.def
"$mingw-dlltool" --input-def OpenCL.def --dllname OpenCL.dll --output-lib "$prefix/lib/libOpenCL.a"

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || { echo "setup_windows.sh: apt knows no Debian mirror; run apt-get update, on Debian" >&2 && exit 1; }
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/none
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source libzstd hiredis curl sqlite3 >/dev/null 2>&1
for source in */debian/copyright; do cp "$source" "$prefix/licenses/${source%%-*}.txt"; done

build() {
    cmake -S "$1" -B "$1/windows" -G Ninja --log-level=ERROR -Wno-author --toolchain "$toolchain" \
        --install-prefix "$prefix" -DCMAKE_BUILD_TYPE=MinSizeRel -DBUILD_SHARED_LIBS=OFF \
        -DCMAKE_POLICY_VERSION_MINIMUM=3.10 "${@:2}" >/dev/null
    cmake --build "$1/windows" --target install >/dev/null
}

build_sqlite() {
    cd sqlite3-*/
    { ./configure --disable-tcl && make sqlite3.c; } >/dev/null 2>&1
    "$mingw-gcc" -O1 -w -c sqlite3.c
    "$mingw-ar" rcs "$prefix/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$prefix/include"
}

build_sqlite &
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
