"""`clcache config` shows the settings, and changes one without touching the rest of the file."""
import os
from pathlib import Path

import pytest

from box import CLCACHE

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs links and permission bits")


@pytest.fixture
def file(box):
    """Where the settings file belongs. Its folder exists, and the file does not."""
    path = Path(box.json("config", "--unset", "max_size")["file"])
    path.parent.mkdir(parents=True)
    return path


def test_config_shows_where_each_setting_came_from(box, file):
    file.write_text('max_size = "1GB"\nworker = "off"\n')
    settings = box.json("config", env={"CLCACHE_WORKER": "inline"})
    found = {name: (item["value"], item["origin"]) for name, item in settings.items()}
    assert found["max_size"] == ("1GB", f"{file}:1")
    assert found["worker"] == ("inline", "CLCACHE_WORKER") and found["record"] == ("1", "default")
    assert "CLCACHE_MAX_SIZE" in box.cli("ls", env={"CLCACHE_MAX_SIZE": "5 potatoes"}, status=2).err


def test_a_first_setting_makes_the_file_and_takes_effect(box):
    for words, size in [("max_size 10G", 10), ("set max-size 2G", 2), ("CLCACHE_MAX_SIZE=3G", 3)]:
        box.cli("config", *words.split())
        assert box.json("stats")["max_size"] == size << 30
    assert box.cli("config", "max_size").out == "3G\n"
    assert "overrides" in box.cli("config", "max_size", "1G", env={"CLCACHE_MAX_SIZE": "2G"}).err
    box.cli("config", "unset", "max_size")
    assert box.json("config", "max_size")["origin"] == "default"


def test_the_rest_of_the_file_stays_byte_for_byte(box, file):
    sized, unset = ("max_size", "10G"), ("--unset", "max_size")
    for words, before, after in [
        (sized, "# größe\n  max_size='1G' # why\n\n#x", '# größe\n  max_size="10G" # why\n\n#x'),
        (sized, "\ufeffmax_size = 200000\r\n# x\r\n", '\ufeffmax_size = "10G"\r\n# x\r\n'),
        (sized, "\ufeff# x\r\nrecord = 0", '\ufeff# x\r\nrecord = 0\r\nmax_size = "10G"\r\n'),
        (sized, '# max_size = "1G"\n', '# max_size = "1G"\nmax_size = "10G"\n'),
        (sized, '"max_size" = "größe 𝄞" # bad\n', '"max_size" = "10G" # bad\n'),
        (sized, "max_size = [\n  'a',\n]\nshared = 0\n", 'max_size = "10G"\nshared = 0\n'),
        (sized, "max_size = '''\n1G'''", 'max_size = "10G"'),
        (sized, "max_size = true", 'max_size = "10G"'),
        (sized, "max_size = 5", 'max_size = "10G"'),
        (sized, "max_size = ['a']", 'max_size = "10G"'),
        (unset, "\ufeffmax_size = '1G'\r\n# x\r\n", "\ufeff# x\r\n"),
        (unset, "shared = 0\nmax_size = '1G'  # why\n", "shared = 0\n# why\n"),
        (unset, "shared = 0\nmax_size = '1G'", "shared = 0\n"),
        (("--unset", "maxsize"), "maxsize = 1\nshared = 0\n", "shared = 0\n"),
    ]:
        file.write_bytes(before.encode())
        box.cli("config", *words)
        assert file.read_bytes().decode() == after
    assert list(file.parent.iterdir()) == [file]


def test_a_mistake_changes_nothing(box, file):
    for words, before, message in [
        (("max_size", "10"), "# x\n", "is the unit missing?"),
        (("maxsize", "10G"), "# x\n", "Did you mean max_size?"),
        (("--unset", "maxsize"), "# x\n", "Did you mean max_size?"),
        (("remote_secret", ""), "remote_secret = 'x'\n", "--unset remote_secret"),
        (("remote_secret", "a\nshared = 1"), "# x\n", "control character"),
        (("max_size", "10G"), "shared = \n", "clcache.toml:1"),
        (("max_size", "10G"), "[section]\n", "edit it by hand"),
    ]:
        file.write_text(before)
        assert message in box.cli("config", *words, status=2).err
        assert file.read_text() == before


def test_text_stays_text_and_a_path_holds_in_any_folder(box):
    box.cli("config", "log", "it's #1")
    assert Path(box.json("config", "log", cwd=box.root)["value"]) == box.work / "it's #1"
    address = 'http://localhost/a"b\\c'
    box.cli("config", "remote", address)
    assert box.json("config", "remote")["value"] == address


def test_changes_at_the_same_time_are_all_kept(box):
    names = ["disable", "readonly", "shared", "remote_readonly"]
    processes = [box.start(CLCACHE, "config", name, "1") for name in names]
    assert [process.communicate()[1] for process in processes] == [""] * len(names)
    settings = box.json("config")
    assert all(settings[name]["value"] == "1" for name in names)


@posix_only
def test_a_link_stays_a_link_and_a_secret_makes_the_file_private(box, file):
    target = box.write("dotfiles/clcache.toml", "# mine\n")
    target.chmod(0o644)
    file.symlink_to(os.path.relpath(target, file.parent))
    box.cli("config", "max_size", "10G")
    assert file.is_symlink() and target.read_text() == '# mine\nmax_size = "10G"\n'
    assert target.stat().st_mode & 0o777 == 0o644
    assert "hunter2" not in box.cli("config", "remote_secret", "hunter2").out
    assert "hunter2" in target.read_text() and target.stat().st_mode & 0o777 == 0o600
    assert box.cli("config", "remote_secret").out == "***\n"
