pytest_plugins = ["box", "fleet"]
