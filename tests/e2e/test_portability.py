"""Everything above `src/os` compiles for Windows, so that a port only has to implement that folder."""
import shutil
from pathlib import Path

import pytest

from box import require
from drivers import ROOT

COMPILER = "x86_64-w64-mingw32-g++-posix"
LIBRARIES = "CL CLI curl fmt hiredis nlohmann openssl toml++ sqlite3.h xxhash.h zstd.h".split()
FOLDERS = {path.parent for path in [*ROOT.glob("src/*/*.cpp"), *ROOT.glob("tools/**/*.cpp")]}
LINUX_ONLY = {ROOT / "src/os", ROOT / "src/attach", ROOT / "tools/bench"}


def copy_library_headers(folder):
    """The system's own include folder would also offer Linux's headers."""
    for name in LIBRARIES:
        for path in [*Path("/usr/include").glob(name), *Path("/usr/include").glob(f"*-gnu/{name}")]:
            if path.is_dir():
                shutil.copytree(path, folder / name, dirs_exist_ok=True)
            else:
                shutil.copy(path, folder)


@pytest.mark.full
@pytest.mark.parametrize("folder", sorted(FOLDERS - LINUX_ONLY), ids=lambda path: path.name)
def test_it_compiles_with_mingw(box, folder):
    require(shutil.which(COMPILER), "MinGW")
    copy_library_headers(box.work)
    options = ["-std=c++20", "-fsyntax-only", "-w", "-DCL_TARGET_OPENCL_VERSION=300"]
    options += ['-DCLCACHE_VERSION=""', "-DTOML_ENABLE_FORMATTERS=0"]
    options += [f"-I{ROOT / name}" for name in ("src", "include", "tools/clcache")]
    options += ["-isystem", box.work, "-isystem", box.work / "hiredis"]
    whole = box.write("whole.cpp", "".join(f'#include "{path}"\n' for path in sorted(folder.glob("*.cpp"))))
    assert box.call(COMPILER, *options, whole, status=None).err == ""
