"""Runs the command line on a terminal of a given width."""
import os
import struct

import pytest

from box import CLCACHE


def on_terminal(box, *words, columns=80, **more):
    """Returns all that the command printed, on both streams."""
    fcntl, termios = pytest.importorskip("fcntl"), pytest.importorskip("termios")
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = box.start(CLCACHE, *words, stdout=theirs, stderr=theirs, **more)
    os.close(theirs)
    shown = b""
    try:
        while chunk := os.read(ours, 4096):
            shown += chunk
    except OSError:  # this is how Linux says that the other side has closed
        pass
    os.close(ours)
    process.wait()
    return shown.decode()


def screen(box, *words, columns=80, env=None):
    """The lines, without colour. Each is checked to fit, so the terminal breaks none."""
    text = on_terminal(box, *words, columns=columns, env={"NO_COLOR": 1, **(env or {})})
    lines = text.splitlines()
    # A path that is too long for any line is left whole.
    assert [line for line in lines if len(line) > columns and str(box.root) not in line] == []
    return lines
