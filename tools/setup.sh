#!/usr/bin/env bash
# Installs what is missing, on Debian or Ubuntu. Usage: tools/setup.sh GROUP...
#   build    what the product needs
#   demo     a real program to show, and PoCL if the machine has no OpenCL driver
#   test     drivers, applications and checkers; from conda-forge, into .deps/, if a client is there
#   bench    the caches that the benchmark compares with
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()
conda=false
for group in "$@"; do
    case $group in
    build)
        packages+=(g++ cmake make ninja-build pkg-config ocl-icd-opencl-dev opencl-headers libssl-dev
            libzstd-dev libxxhash-dev libsqlite3-dev libfmt-dev libcli11-dev nlohmann-json3-dev
            libtomlplusplus-dev libcurl4-openssl-dev libhiredis-dev ca-certificates dpkg-dev file)
        ;;
    demo)
        packages+=(python3-pyopencl python3-mako)
        compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || [ -n "${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-}" ] ||
            packages+=(pocl-opencl-icd)
        ;;
    test)
        packages+=(doctest-dev clang libclang-rt-dev clang-format clang-tidy shellcheck flake8 mypy python3-pytest
            python3-pytest-xdist pocl-opencl-icd mesa-opencl-icd oclgrind spirv-tools python3-simtk
            libopenmm-plugins libclblast-dev python3-pyopencl python3-mako libviennacl-dev hashcat piglit
            zstd git procps redis-server nginx openssl gfortran man-db bash-completion zsh)
        conda=true
        ;;
    bench) packages+=(libboost-dev libboost-filesystem-dev) ;;
    *) echo "setup.sh: no group called $group" >&2 && exit 2 ;;
    esac
done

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

if $conda; then
    client=$(command -v micromamba mamba conda | head -n 1) || true
    if [ -z "$client" ]; then
        echo "No micromamba, mamba or conda: the tests that need conda-forge will be skipped."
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
    fetch intel intel-opencl-rt
    fetch pocl7 'pocl-cpu>=7'
    fetch nvidia-loader --no-deps cuda-opencl
    fetch minio minio-server
fi
