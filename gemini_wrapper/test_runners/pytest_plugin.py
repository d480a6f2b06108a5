"""Loaded into the project's pytest, as a copy. It adjusts the project's own options."""

from typing import Any


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--also-marked", help="Like -m, but beside the project's own -m, not in its place.")


def pytest_configure(config: Any) -> None:
    wanted = filter(None, (config.option.markexpr, config.option.also_marked))
    config.option.markexpr = " and ".join(f"({each})" for each in wanted)


def pytest_load_initial_conftests(early_config: Any) -> None:
    """Turns off the project's coverage reports."""
    options = early_config.known_args_namespace
    for name, value in (("cov_report", {}), ("cov_fail_under", 0), ("cov_append", False), ("no_cov_on_fail", False)):
        if hasattr(options, name):
            setattr(options, name, value)


# What `pytest.hookimpl(tryfirst=True)` sets; pytest is not among our dependencies.
pytest_load_initial_conftests.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]
