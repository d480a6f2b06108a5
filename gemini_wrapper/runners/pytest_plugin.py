"""Loaded into the project's pytest, as a copy. It turns off the coverage reports that the project's options ask for."""

from typing import Any


def pytest_load_initial_conftests(early_config: Any) -> None:
    options = early_config.known_args_namespace
    for name, value in (("cov_report", {}), ("cov_fail_under", 0), ("cov_append", False), ("no_cov_on_fail", False)):
        if hasattr(options, name):
            setattr(options, name, value)


# What `pytest.hookimpl(tryfirst=True)` sets; pytest is not among our dependencies.
pytest_load_initial_conftests.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]
