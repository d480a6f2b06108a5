import os

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import bare_environment, cli_path, in_process
from tests.standin.gemini import GeminiStandIn

IN_CI = bool(os.environ.get("CI"))

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def api():
    with GeminiStandIn() as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def home(api, tmp_path, monkeypatch):
    """Every test has an environment of its own, in which only the stand-in can be reached."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in bare_environment(tmp_path, api.url).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def installed():
    def check(path):
        if not path.exists():
            (pytest.fail if IN_CI else pytest.skip)(f"{path} is missing. scripts/setup installs it.")
        return path

    return check


@pytest.fixture
def gemini_cli(installed, monkeypatch):
    monkeypatch.setenv("GEMINI_CMD", str(installed(cli_path("gemini"))))


@pytest.fixture(params=["gemini", "gemini-api"])
def backend(request):
    """Each Gemini backend in turn, as `auto` would choose it."""
    if request.param == "gemini":
        request.getfixturevalue("gemini_cli")
    return request.param


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_SHARD_TOKENS", "2000")


@pytest.fixture
async def tools():
    """Settings are read at the first call, so a test may set them first."""
    async with in_process() as orchestrator:
        yield orchestrator
