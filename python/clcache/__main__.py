"""The `clcache` command."""
import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the programs under `clcache run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin/clcache"), ["clcache", *sys.argv[1:]])


if __name__ == "__main__":
    main()
