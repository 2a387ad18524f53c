import pytest

pytest_plugins = ["box", "fleet"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, as CI does")


def needs_full_run(item):
    """Besides the marked tests, those on any but the main drivers with their default settings."""
    name = item.callspec.params.get("box") if hasattr(item, "callspec") else None
    main_drivers = (None, "intel", "pocl", "oclgrind", "rusticl", "nvidia")
    return item.get_closest_marker("full") or name not in main_drivers


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if needs_full_run(item)])
        items[:] = [item for item in items if not needs_full_run(item)]
