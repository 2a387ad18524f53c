import pytest

pytest_plugins = ["box", "fleet"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, as CI does")
    parser.addoption("--ports", action="store_true", help="run only the builds for other systems")


def needs_full_run(item):
    """Besides the marked tests, those on any but the main drivers with their default settings."""
    name = item.callspec.params.get("box") if hasattr(item, "callspec") else None
    main_drivers = (None, "intel", "pocl", "oclgrind", "rusticl", "nvidia")
    return item.get_closest_marker("full") or name not in main_drivers


def is_wanted(item, options):
    is_port = item.get_closest_marker("ports") is not None
    if is_port or options.ports:
        return is_port and options.ports
    return options.full or not needs_full_run(item)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item, config.option)])
    items[:] = [item for item in items if is_wanted(item, config.option)]
