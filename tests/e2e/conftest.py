import pytest

pytest_plugins = ["box", "fleet"]

# These parameters vary only code that is the same on both systems.
SAME_ON_WINDOWS = ["a driver's macro", "named later", "spliced", "digraph", "trigraph", "next"]
SAME_ON_WINDOWS += ["truncated", "emptied", "swapped", "garbage", "bad_calls", "bad_options"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, as CI does")
    parser.addoption("--extra", action="store_true", help="run only what CI has no time for")


def level_of(item):
    """Besides by its marks, a test is rated by how much it adds to those on the main drivers."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    driver = parameters.get("box")
    is_main = driver in (None, "intel", "pocl", "oclgrind", "rusticl", "nvidia")
    is_pocl_variant = not is_main and driver.startswith("pocl")
    repeats_the_layer = (is_pocl_variant or driver == "wine") and parameters.get("way") == "dropin"
    if repeats_the_layer and driver == "wine" and parameters.get("scenario") == "queries":
        return "full"
    is_slow_application = driver == "pocl" and ("OpenMM" in parameters.values() or "piglit" in item.name)
    repeats_linux = driver == "wine" and any(value in SAME_ON_WINDOWS for value in parameters.values())
    if item.get_closest_marker("extra") or repeats_the_layer or is_slow_application or repeats_linux:
        return "extra"
    is_slow_repeat = driver in ("pocl", "rusticl") and parameters.get("way") in ("dropin", "one_call")
    is_slow = item.get_closest_marker("full") or is_slow_repeat or not is_main
    return "full" if is_slow else "quick"


def is_wanted(item, options):
    if options.extra:
        return level_of(item) == "extra"
    return level_of(item) in (["quick", "full"] if options.full else ["quick"])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item, config.option)])
    items[:] = [item for item in items if is_wanted(item, config.option)]
