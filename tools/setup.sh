#!/usr/bin/env bash
# Installs what is missing, on Debian or Ubuntu. Usage: tools/setup.sh GROUP...
#   build    what the product needs
#   demo     a real program to show, and PoCL if the machine has no OpenCL driver
#   test     drivers and applications; into .deps/, those from conda-forge if a client is there,
#            and on Debian 13 Oclgrind from Debian 12
#   lint     the formatters and linters
#   package  pip; into .deps/, a toolchain and libraries for glibc 2.28 from conda-forge
#   windows  into .deps/, MinGW from conda-forge and the libraries for Windows, built from Debian's sources
#   wine     Wine; into .deps/, Intel's CPU runtime for Windows from PyPI, and a prefix that has it
#   full     Jupyter; into .deps/, AMD's driver, Mesa 25 and PoCL 6 from Debian 13,
#            applications from PyPI, and earlier releases from git
#   ports    with full: into .deps/, QEMU and libraries for AArch64 from Debian 13, and a cross-compiler from conda-forge
#   fuzz     Clang and libFuzzer
#   bench    the caches that the benchmark compares with
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()
conda=false
glibc228=false
oclgrind=false
debian13=false
ports=false
windows=false
wine=false
releases=()
pypi=()
wheels=()
for group in "$@"; do
    case $group in
    build)
        packages+=(libc6-dev binutils make ninja-build pkg-config ocl-icd-opencl-dev opencl-headers libssl-dev
            libzstd-dev libxxhash-dev libsqlite3-dev libcli11-dev nlohmann-json3-dev
            libtomlplusplus-dev libcurl4-openssl-dev libhiredis-dev ca-certificates dpkg-dev file)
        ;;
    demo)
        packages+=(python3-pyopencl python3-mako)
        compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || [ -n "${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-}" ] ||
            packages+=(pocl-opencl-icd)
        ;;
    test)
        packages+=(doctest-dev clang python3-pytest python3-pytest-xdist pocl-opencl-icd mesa-opencl-icd spirv-tools
            libopenmm-plugins libclblast-dev python3-pyopencl python3-mako libviennacl-dev hashcat piglit
            acl zstd git procps redis-server nginx openssl gfortran man-db bash-completion zsh)
        if grep -qx VERSION_CODENAME=trixie /etc/os-release; then # which has neither Oclgrind nor Intel's GPU driver
            packages+=(python3-openmm mmdebstrap patchelf)
            oclgrind=true
        else
            packages+=(python3-simtk oclgrind intel-opencl-icd)
        fi
        conda=true
        ;;
    lint) packages+=(clang-format-22 clang-tidy-22 shellcheck flake8 mypy) ;;
    package)
        packages+=(ninja-build pkg-config python3-pip)
        glibc228=true
        ;;
    full)
        packages+=(clang-22 g++ libfmt-dev mmdebstrap debian-archive-keyring python3-venv
            python3-ipykernel python3-jupyter-client environment-modules libc6-i386)
        pypi=(pyopencl==2026.1.5 mako==1.4.4 tinygrad==0.14.0 openmm==8.6.1)
        wheels=("${pypi[0]}" scikit-build-core) # for the tests that run pip
        debian13=true
        releases=(5f77b41) # the last one of each format version
        ;;
    windows)
        packages+=(llvm make ninja-build dpkg-dev debian-archive-keyring tcl zip
            opencl-c-headers libxxhash-dev libcli11-dev nlohmann-json3-dev libtomlplusplus-dev doctest-dev)
        windows=true
        ;;
    wine)
        packages+=(wine wine64 python3-pip unzip lld)
        wine=true
        ;;
    fuzz) packages+=(clang-22 libclang-rt-22-dev) ;;
    ports) ports=true ;;
    bench) packages+=(libboost-dev libboost-filesystem-dev) ;;
    *) echo "setup.sh: no group called $group" >&2 && exit 2 ;;
    esac
done

# No Debian or Ubuntu release has these yet, so apt cannot install them.
if [[ " $* " = *" build "* ]] && ! { dpkg --compare-versions "$(cmake --version | awk 'NR == 1 { print $3 }')" ge 4.4 &&
    dpkg --compare-versions "$("${CXX:-c++}" -dumpversion)" ge 16; }; then
    echo "setup.sh: clcache needs GCC 16 and CMake 4.4 on PATH. conda-forge has both." >&2 && exit 1
fi

missing=()
for package in "${packages[@]}"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing: ${missing[*]}"
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
    # Debian starts the servers that it installs, but the tests start their own.
    for service in nginx redis-server; do
        if [ -d /run/systemd/system ] && [[ " ${missing[*]} " = *" $service "* ]]; then
            "${as_root[@]}" systemctl disable --now "$service"
        fi
    done
fi

for commit in "${releases[@]}"; do
    folder=$PWD/.deps/releases/$commit
    [ ! -e "$folder/complete" ] || continue
    if ! git cat-file -e "$commit" 2>/dev/null; then
        echo "The release $commit is not in this checkout's history: its tests will be skipped."
        continue
    fi
    echo "Building the release $commit"
    rm -rf "$folder"
    mkdir -p "$folder/source"
    git archive "$commit" | tar -x -C "$folder/source"
    # With the compiler of its day, and as a few unoptimised files, because that builds fastest.
    echo 'set_property(SOURCE key/scan.cpp key/sight.cpp key/source.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)' \
        >>"$folder/source/src/CMakeLists.txt" # these three each declare one name
    CC=/usr/bin/gcc CXX=/usr/bin/g++ cmake -S "$folder/source" -B "$folder" -G Ninja -Wno-author -DBUILD_TESTING=OFF \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=28 >/dev/null
    cmake --build "$folder" --target clcache_cli >/dev/null
    touch "$folder/complete"
done

if [ ${#pypi[@]} -gt 0 ] && [ ! -e .deps/pypi/complete ]; then
    echo "Installing from PyPI: ${pypi[*]}"
    /usr/bin/python3 -m venv --clear .deps/pypi
    .deps/pypi/bin/pip install --quiet "${pypi[@]}"
    touch .deps/pypi/complete
fi

if [ ${#wheels[@]} -gt 0 ] && [ ! -e .deps/wheels/complete ]; then
    echo "Downloading from PyPI: ${wheels[*]}"
    .deps/pypi/bin/pip download --quiet --dest .deps/wheels "${wheels[@]}"
    touch .deps/wheels/complete
fi

if $wine && [ ! -e .deps/wine/complete ]; then
    runtime=(intel-opencl-rt==2026.3.1 intel-cmplr-lib-rt==2026.3.1 tbb==2023.2.0)
    echo "Installing from PyPI, for Wine: ${runtime[*]}"
    rm -rf .deps/wine
    /usr/bin/python3 -m pip download --quiet --no-deps --only-binary=:all: --platform win_amd64 \
        --dest .deps/wine/wheels "${runtime[@]}"
    for wheel in .deps/wine/wheels/*; do unzip -q -j -o "$wheel" '*/Library/bin/*' -d .deps/wine/runtime; done
    # TBB would spend a quarter of a second in each process on the signatures of its optional parts.
    rm -r .deps/wine/wheels .deps/wine/runtime/tbb{bind,malloc}*
    /usr/bin/python3 tools/wine.py
    touch .deps/wine/complete
fi

# Usage: extract FOLDER SUITE PACKAGES [OPTION...]. Only /usr is kept.
extract() {
    local root=$PWD/.deps/$1 mode=root
    [ ! -e "$root/complete" ] || return 0
    echo "Extracting from Debian $2: $3"
    [ "$(id -u)" = 0 ] || mode=chrootless
    rm -rf "$root"
    mkdir -p "$root"
    mmdebstrap --quiet --mode=$mode --variant=extract --include="$3,ocl-icd-libopencl1,libsqlite3-0,coreutils,dash" \
        "${@:4}" "$2" "$root"
    rm -rf "${root:?}"/{dev,etc,tmp,var}
    touch "$root/complete"
}

if $oclgrind && [ ! -e .deps/oclgrind/complete ]; then
    # It keeps its own LLVM, and takes all other libraries from this system.
    extract debian12 bookworm oclgrind
    mkdir -p .deps/oclgrind
    cp -r .deps/debian12/usr/lib/{oclgrind/*-icd.so,*-gnu/{oclgrind,liboclgrind-*,libLLVM-14.so.1}} .deps/oclgrind
    rm -r .deps/debian12
    patchelf --force-rpath --set-rpath "$PWD/.deps/oclgrind" .deps/oclgrind/*-icd.so
    touch .deps/oclgrind/complete
fi

if $debian13; then
    # The tests mount each of these over the system's /usr, in a namespace of their own.
    extract debian13 trixie mesa-opencl-icd,pocl-opencl-icd
    extract debian13-rocm trixie rocm-opencl-icd,libclang-common-17-dev # which conflicts with those two
fi

if $ports; then
    tools=(qemu-user ninja-build {libxxhash,libcli11,nlohmann-json3,libtomlplusplus,doctest}-dev
        {pkgconf,mesa-opencl-icd}:arm64 {libc6,libssl,libzstd,libsqlite3,libcurl4-openssl,libhiredis,ocl-icd-opencl}-dev:arm64)
    extract debian13-arm trixie "$(IFS=, && echo "${tools[*]}")" --architectures=amd64,arm64
fi

if $conda || $glibc228 || $ports || $windows; then
    client=$(command -v micromamba mamba conda | head -n 1) || true
    if [ -z "$client" ]; then
        echo "No micromamba, mamba or conda: what needs conda-forge will be skipped."
        exit 0
    fi
    fetch() {
        local prefix=$PWD/.deps/$1
        shift
        [ ! -e "$prefix/complete" ] || return 0
        echo "Installing from conda-forge: $*"
        rm -rf "$prefix"
        "$client" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null
        touch "$prefix/complete"
    }
fi

if $glibc228; then
    # Later builds of libcurl bring libpsl, and with it ICU and a shared libstdc++.
    fetch glibc228 gxx_impl_linux-64=16 sysroot_linux-64=2.28 libopenssl-static=3 zstd-static=1.5 libcurl=8.20 \
        libhiredis=1.3 libsqlite=3 xxhash=0.8 cli11=2 nlohmann_json=3 tomlplusplus=3 opencl-headers clhpp \
        ocl-icd doctest
    # All that this file does is to put the environment's path into each program, as a search path.
    rm -f .deps/glibc228/lib/gcc/*/*/specs
fi

! $ports || fetch aarch64 gxx_impl_linux-aarch64=15 cmake=4.4 # the system's CMake may lie under /usr

if $windows; then
    fetch mingw gxx_impl_win-64=15
    tools/setup_windows.sh
fi

if $conda; then
    fetch intel intel-opencl-rt
    fetch pocl7 'pocl-cpu>=7'
    fetch nvidia-loader --no-deps cuda-opencl
    fetch ocl-icd --no-deps ocl-icd
    fetch minio minio-server
fi
