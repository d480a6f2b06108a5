import contextlib
import inspect
import json
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import PROGRAMS, bare_environment, cli_path, in_process, vendor_environment, write
from tests.redis_server import RedisServer
from tests.standin.anthropic import AnthropicStandIn
from tests.standin.gemini import GeminiStandIn
from tests.standin.openai import OpenAiStandIn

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
    monkeypatch.setenv("GEMINI_WRAPPER_WAIT_SECONDS", "100")  # So that a slow machine's reply is not `running`.
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def installed():
    def check(path):
        """A file that scripts/setup installs, or the name of a program from the system."""
        if not (PROGRAMS[path] if isinstance(path, str) else path.exists()):
            (pytest.fail if IN_CI else pytest.skip)(f"{path} is not installed.")
        return path

    return check


@pytest.fixture
def gemini_cli(connect):
    connect("gemini")


@pytest.fixture(params=["gemini", "gemini-api"])
def backend(request):
    """Each Gemini backend in turn, as `auto` would choose it."""
    if request.param == "gemini":
        request.getfixturevalue("gemini_cli")
    return request.param


@pytest.fixture
def connect(api, home, installed, monkeypatch):
    """Makes a backend usable, and gives the stand-in behind it."""
    with contextlib.ExitStack() as stack:

        def stand_in_for(name):
            if name in ("claude", "codex"):
                installed(cli_path(name))
                stand_in = stack.enter_context(AnthropicStandIn() if name == "claude" else OpenAiStandIn())
                for variable, value in vendor_environment(name, home, stand_in.url).items():
                    monkeypatch.setenv(variable, value)
                return stand_in
            if name == "gemini":
                monkeypatch.setenv("GEMINI_CMD", str(installed(cli_path("gemini"))))
            if name == "any-acp":  # Gemini CLI, as an agent that we know nothing about.
                own = {"general": {"maxAttempts": 1}, "privacy": {"usageStatisticsEnabled": False}}
                write(
                    home,
                    {
                        ".gemini/settings.json": json.dumps(
                            own | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
                        )
                    },
                )
                command = [str(installed(cli_path("gemini"))), "--acp", "-m", "flash"]
                agent = {"command": command, "max_prompt_bytes": 100_000, "variables": ["GEMINI_API_KEY", "GOOGLE_*"]}
                monkeypatch.setenv("GEMINI_WRAPPER_ACP_AGENTS", json.dumps({name: agent}))
            return api

        yield stand_in_for


@pytest.fixture
def redis_server(installed, tmp_path, monkeypatch):
    installed("redis-server")
    with RedisServer(tmp_path) as server:
        monkeypatch.setenv("REDIS_URL", server.url)
        monkeypatch.setenv("GEMINI_WRAPPER_STORE", "redis")
        yield server


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setenv("GEMINI_WRAPPER_SHARD_TOKENS", "2000")


@pytest.fixture
async def tools():
    """Settings are read at the first call, so a test may set them first."""
    async with in_process() as orchestrator:
        yield orchestrator


_PROGRAMS_BY_FIXTURE = {"installed", "connect"}
_PROGRAMS_BY_CALL = {"run", "on_stdio", "Popen", "as_a_user"}
_PROGRAMS_BY_FILE = {"test_test", "test_test_setups", "test_processes", "test_terminal", "test_cli", "test_setup"}


def pytest_collection_modifyitems(items):
    """Marks as `real` the tests that start a CLI, ours included, a test runner, a browser or Redis."""
    for item in items:
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        if (
            _PROGRAMS_BY_FIXTURE & set(item.fixturenames)
            or _PROGRAMS_BY_CALL & set(inspect.unwrap(item.function).__code__.co_names)
            or item.path.parent.name == "real"
            or item.path.stem in _PROGRAMS_BY_FILE
            or any(each in ("gemini", "redis") for each in parameters.values() if isinstance(each, str))
        ):
            item.add_marker("real")
