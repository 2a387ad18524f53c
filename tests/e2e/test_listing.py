"""What `ls` shows of a tuner's variants, and of several applications."""
import pytest

from box import kernel
from terminal import screen


@pytest.fixture
def tuned(box):
    box.write("gemm.cl", "kernel void gemm() {}")
    box.write("sim.cl", "kernel void step1() {} kernel void a_kernel_with_quite_a_long_name() {}")
    grid = ("--vary", "TILE=1,16", "--vary", "WORK_PER_THREAD=4,8")
    box.cli("warm", "gemm.cl", "--options=-cl-mad-enable", *grid, "-j1")
    box.cli("warm", "sim.cl")
    return box


def test_a_terminal_shows_what_differs_and_says_the_rest_once(tuned):
    for columns in (80, 120):
        for order in ([], ["--sort", "size"]):
            text = " ".join(" ".join(screen(tuned, "ls", *order, columns=columns)).split())
            for tile, work in [(1, 4), (1, 8), (16, 4), (16, 8)]:
                assert text.count(f"-DTILE={tile} -DWORK_PER_THREAD={work}") == 1
            assert "-cl-mad-enable" not in text and "KEY KERNELS" in text
            assert "SIZE BUILD HITS USED DIFFERS IN" in text
            assert text.count("Oclgrind") == (1 if order else 2)
    assert "gemm.cl on Oclgrind Simulator: 4 entries" in "\n".join(screen(tuned, "ls"))

    rows = tuned.cli("ls").out.splitlines()[1:]
    assert len(rows) == 5 and all("Oclgrind" in row and ".cl" in row for row in rows)


def test_variants_that_differ_in_their_source_are_told_apart(box):
    for size, value in [(32, 1), (64, 1), (64, 2)]:
        box.write("k.cl", kernel(value, f"#define SAME 1\n#define block_size {size}"))
        box.run("build=k.cl")
    rows = box.cli("ls").out.splitlines()[1:]
    first, second, third = sorted(row.split("ago")[1].split() for row in rows)
    assert first == ["block_size=32"] and second[0] == third[0] == "block_size=64"
    assert second[1].startswith("source:") and second[1] != third[1]


def test_entries_are_found_by_options_and_by_name(tuned):
    def count(*words):
        return len(tuned.json("ls", *words))

    assert count("--options", "TILE=1") == count("--options", "-D TILE=16") == 2
    assert count("--options", "tile=1 WORK_PER_THREAD=8") == count("step1") == count("SIM") == 1
    assert count("--options", "mad") == count("--options", "TILE=") == count("gemm") == 4
    assert count("--options", "ILE=1") == count("step1", "--kernel", "gemm") == 0
    assert count("gemm.cl") == 4  # though a file has that name too
    assert tuned.json("show", "step1")["application"] == "sim.cl"
    assert "`clcache ls gemm`" in tuned.cli("show", "gemm", status=2).err
    assert '"absent"' in tuned.cli("ls", "absent", status=2).err
    assert "empty" in tuned.cli("purge", "--options", " ", status=2).err
    assert "Removed 2 entries" in tuned.cli("purge", "--options", "TILE=1").out
    assert count() == 3


def test_an_option_counts_however_many_come_before_it(box):
    many = " ".join(f"-DUNUSED_{n}=0" for n in range(100))
    box.cli("warm", box.write("k.cl", kernel("N")), f"--options={many}", "--vary=N=1,2", "-j1")
    assert len(box.json("ls", "--options", "N=2")) == 1
    rows = box.cli("ls").out.splitlines()[1:]
    assert sorted(row.split("ago")[1].strip() for row in rows) == ["-DN=1", "-DN=2"]


def test_the_sums_by_application_agree_with_ls_and_stats(tuned):
    rows, sums = tuned.json("ls"), tuned.json("ls", "--by-application", "--sort", "size")
    assert [(item["application"], item["entries"]) for item in sums] == [
        ("gemm.cl", 4),
        ("sim.cl", 1),
    ]
    size = sum(row["size"] for row in rows)
    assert sum(item["size"] for item in sums) == size == tuned.json("stats")["entries_size"]
    table = tuned.cli("ls", "--by-application")
    assert table.out.splitlines()[2].split()[:2] == ["gemm.cl", "4"]
    shown_size = table.err.split(", ")[1].strip()
    stats = tuned.cli("stats").out
    assert f"5 ({shown_size})" in stats and "on disk, in whole blocks" in stats
