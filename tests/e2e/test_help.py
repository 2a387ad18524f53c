"""Help, and what becomes of a command, a flag or a variable that is not quite right."""
import re

import pytest

from box import CLCACHE, kernel
from terminal import screen

COMMANDS = "run env warm ls show purge stats explain verify export import push pull doctor config"


def test_what_is_plainly_meant_and_harmless_is_done(box):
    box.cli("warm", box.write("k.cl", kernel(1)))
    for typed, meant in [
        ("stat", "stats"),
        ("-s", "stats"),
        ("list --json", "ls --json"),
        ("ls all --json", "ls --json"),
        ("help", "--help"),
        ("help list", "ls --help"),
        ("--help warm", "warm --help"),
        ("version", "--version"),
        ("--json stats", "stats --json"),
        ("config get max_size", "config max_size"),
    ]:
        assert box.cli(*typed.split()).out == box.cli(*meant.split()).out != "", typed


def test_anything_else_gets_the_right_command_and_removes_nothing(box):
    box.cli("warm", box.write("sim.cl", "kernel void step1() {}"), "--options=-DTILE=8")
    for typed, advice in [
        ("clear", "`clcache purge --all`"),
        ("-C", "`clcache purge --all`"),
        ("purge all", "`clcache purge --all`"),
        ("rm step1", "`clcache purge`"),
        ("purge step1", "`--kernel step1`"),
        ("ls step1 --purge", "`--kernel step1`"),
        ("purge sim", "`--application sim`"),
        ("purge TILE=8", "`--options TILE=8`"),
        ("prge --all", "Did you mean `clcache purge`?"),
        ("python3 app.py", "`clcache run -- python3 ...`"),
        ("-M 10G", "`clcache config max_size 10G`"),
        ("purge --al", "Did you mean --all?"),
        ("run --wiat -- solver", "Did you mean --wait?"),
        ("stats zero", "Did you mean --zero?"),
        ("warm --timeout", "--timeout needs a value: --timeout SECONDS."),
        ("export", "`export` needs a FILE."),
        ("explain a b c", "`explain` takes at most 2 KEYs."),
        ("ls -k a -k b", "--kernel can be given only once."),
    ]:
        assert advice in box.cli(*typed.split(), status=2).err, typed
    assert len(box.entries()) == 1


def test_a_value_that_a_script_left_empty_does_not_take_the_next_word(box):
    files = [box.write(f"{name}.cl", kernel(number)) for number, name in enumerate("ab")]
    assert "2 built" in box.cli("warm", "--options=", *files).out
    for typed in (["purge", "--kernel=", "k"], ["warm", "--into=", *files]):
        assert "the value is empty" in box.cli(*typed, status=2).err
    assert len(box.entries()) == 2


def test_doctor_and_config_point_out_a_misspelt_variable(box):
    env = {"CLCACHE_DISABLED": 1, "CLCACHE_REMOTE_SECERT": "hunter2", "CLCACHE_MIRROR": "x"}
    doctor, config = box.cli("doctor", env=env, status=1).out, box.cli("config", env=env).err
    for text in (doctor, config):
        assert re.search(r"CLCACHE_DISABLED is ignored.*\s+Did you mean CLCACHE_DISABLE\?", text)
        assert "Did you mean CLCACHE_REMOTE_SECRET?" in text and "hunter2" not in text
        assert "CLCACHE_MIRROR is ignored" in text
    assert doctor.count("PROBLEM") == 2


def test_clcaches_own_variables_are_not_called_misspelt(box):
    from_run = box.cli("run", "-q", "--report", CLCACHE, "config")
    assert "max_size" in from_run.out and "is ignored" not in from_run.err


def test_help_fits_and_defines_its_terms(box):
    for command in ["", *COMMANDS.split()]:
        lines = screen(box, *command.split(), "--help")
        text = " ".join(" ".join(lines).split()).split("Examples:")[0]
        assert not re.search(r"INT|TEXT:|\(1x\)|\]=|REQUIRED|Excludes:|Needs:", text), command
        for term in ("recipe", "bundle", "prebuilt folder", "remote", "manifest", "key", "entry"):
            is_defined = any(line.startswith(f"  {term}  ") for line in lines)
            assert is_defined or term not in text, (command, term)


@pytest.mark.parametrize("columns", [60, 80])
def test_lines_break_between_words(box, columns):
    for value in (1, 2):
        box.write("k.cl", kernel(" + ".join([str(value * 1000)] * 16)))
        box.cli("warm", "k.cl")

    def words(text):
        return [word for word in text.split() if not re.search(r"\d(\.|s$|$)", word)]

    for command in ("doctor", "explain", "stats", "frobnicate"):
        piped = box.cli(command, status=None)
        assert max(map(len, (piped.out + piped.err).splitlines())) > columns
        shown = "\n".join(screen(box, command, columns=columns))
        assert words(shown) == words(piped.out + piped.err)
