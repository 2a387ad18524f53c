import pytest

from drivers import DRIVERS

pytest_plugins = ["box", "fleet"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, as CI does")


def needs_full_run(item):
    """Besides the marked tests: drivers that must be extracted first, and variants of drivers."""
    name = item.callspec.params.get("box", "") if hasattr(item, "callspec") else ""
    return item.get_closest_marker("full") or "+" in name or (name and DRIVERS[name].usr)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if needs_full_run(item)])
        items[:] = [item for item in items if not needs_full_run(item)]
