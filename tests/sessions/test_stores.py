"""One contract, on files, on fakeredis and on a real redis-server."""

import json
import shutil
import time
from pathlib import Path

import fakeredis
import pytest

from gemini_wrapper.errors import StorageError
from gemini_wrapper.service.user_settings import load_settings
from gemini_wrapper.sessions import sessions
from gemini_wrapper.sessions.redis_store import RedisStore
from tests.harness import in_process, module, write

ID = "270101-000000-abcdef"
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture(params=["files", "fakeredis", "redis"])
def open_store(request, project):
    """Each call is another process's view of the same store."""
    server, opened = fakeredis.FakeServer(), []
    if request.param == "redis":
        request.getfixturevalue("redis_server")

    def another(folder=project, **settings):
        settings = load_settings().model_copy(update=settings)
        is_fake = request.param == "fakeredis"
        opened.append(
            RedisStore(settings, folder.name, fakeredis.FakeRedis(server=server))
            if is_fake
            else sessions.open_store(folder, settings)
        )
        return opened[-1]

    another.is_redis = request.param != "files"
    yield another
    for store in opened:
        store.close()


def stored(store, *, pinned=False):
    lease = store.acquire(ID)
    lease.write("session", b"first")
    lease.cache("key", b"answer")
    lease.pin(pinned)
    lease.release()


def test_what_one_process_writes_another_reads(open_store):
    lease = open_store().acquire(ID)
    for data in (b"first", bytes(range(256))):
        lease.write("journal/key", data)
    lease.release()
    other = open_store()
    assert (other.ids(), other.read(ID, "journal/key"), other.read(ID, "absent")) == ([ID], bytes(range(256)), None)
    assert other.read_each(["absent", ID], "journal/key") == [None, bytes(range(256))]


def test_one_owner_at_a_time_who_hears_a_request_to_stop(open_store):
    lease, other = open_store().acquire(ID), open_store()
    assert other.is_owned(ID) and other.acquire(ID) is None and lease.renew()
    other.request_stop(ID)
    assert not lease.renew()
    lease.release()
    assert not other.is_owned(ID)
    following = other.acquire(ID)
    assert following.renew()
    following.release()


@pytest.mark.parametrize("with_cached", [True, False])
def test_deleting_may_take_the_cached_answers_too(open_store, with_cached):
    stored(store := open_store())
    store.delete(ID, with_cached=with_cached)
    assert (store.ids(), store.read(ID, "session"), store.cached("key")) == (
        [],
        None,
        None if with_cached else b"answer",
    )


def test_projects_and_users_are_apart(open_store, tmp_path, monkeypatch):
    stored(open_store())
    other_project = open_store(tmp_path)
    monkeypatch.setenv("LOGNAME", "another")
    monkeypatch.setenv("HOME", str(tmp_path / "another"))
    other_user = open_store()
    assert (other_project.ids(), other_project.cached("key")) == ([], b"answer")
    assert (other_user.ids(), other_user.read(ID, "session"), other_user.cached("key")) == ([], None, None)


@pytest.mark.parametrize("pinned", [True, False])
def test_a_session_expires_unless_it_is_pinned(open_store, pinned):
    stored(store := open_store(retention_days=0.5 / 86_400), pinned=pinned)
    time.sleep(1.1)
    assert (ID in store.ids() and ID not in store.expired()) == pinned
    assert not open_store.is_redis or len(store.client.keys()) == 2 * pinned


def test_an_owner_whose_lease_has_run_out_can_no_longer_write(open_store):
    if not open_store.is_redis:
        pytest.skip("A lock on a file lasts as long as its process.")
    lost = open_store(lease_seconds=0.1).acquire(ID)
    time.sleep(0.15)
    (other := open_store()).acquire(ID).write("session", b"theirs")
    with pytest.raises(StorageError, match="lost its lease"):
        lost.write("session", b"mine")
    assert not lost.renew()
    lost.release()
    assert other.is_owned(ID) and other.read(ID, "session") == b"theirs"


@pytest.fixture(params=["files", "redis"])
def format_1(request, project, home):
    """Plants what format 1 wrote: an audit that a spent quota stopped halfway, and a file staged but not applied."""
    write(project, {f"m{n}.py": module(f"f{n}", functions=60) for n in range(2)})
    if request.param == "redis":
        client, store = request.getfixturevalue("redis_server").client, sessions.open_store(project, load_settings())
        for session_id, parts in json.loads((FORMAT_1 / "redis.json").read_text()).items():
            client.hset(store.key(session_id), mapping=parts)
            client.zadd(store.index, {session_id: time.time() + 60})
        store.close()
    else:
        folder = home / ".local/state/gemini-wrapper/sessions" / sessions.digest(str(project))[:16]
        shutil.copytree(FORMAT_1 / "files", folder, copy_function=shutil.copy)


async def test_sessions_of_format_1_open_resume_and_apply(format_1, project, small_shards):
    async with in_process() as tools:
        ids = {
            each["task"]: {"session_id": each["session_id"]} for each in (await tools.status())["result"]["sessions"]
        }
        stopped = await tools.status(**ids["gemini_analyze"])
        resumed = await tools.resume(**ids["gemini_analyze"])
        await tools.apply(**ids["gemini_generate"])

    assert (stopped["status"], stopped["error"]["code"], stopped["result"]["findings"][0]["line"]) == (
        "partial",
        "quota",
        20,
    )
    assert Path(stopped["report"]).is_file() and len(stopped["result"]["unread"]) == 1
    assert resumed["status"] == "complete" and len(resumed["result"]["findings"]) == 2
    assert resumed["usage"]["cached_calls"] == 1
    assert (project / "hello.py").read_text() == 'print("hello")\n'


async def test_a_newer_format_is_refused_by_name_and_left_untouched(format_1, project):
    store = sessions.open_store(project, load_settings())
    session_id, newer = store.ids()[0], b'{"format": 2, "data": {"anything": 1}}'
    lease = store.acquire(session_id)
    lease.write("session", newer)
    lease.release()
    async with in_process() as tools:
        for reply in (
            await tools.resume(session_id=session_id),
            await tools.cancel(session_id=session_id, forget=True),
        ):
            assert "has format 2" in reply["error"]["message"]
    assert store.read(session_id, "session") == newer
    store.close()


async def test_redis_url_alone_stores_nothing_there_and_an_unknown_id_says_how_to_reach_it(
    project, redis_server, monkeypatch
):
    write(project, {"app.py": module("app")})
    async with in_process() as tools:
        session = {"session_id": (await tools.analyze(path="."))["session_id"]}
    keys, commands = redis_server.client.keys(), redis_server.client.info("stats")["total_commands_processed"]
    monkeypatch.delenv("GEMINI_WRAPPER_STORE")
    async with in_process() as tools:
        assert (await tools.analyze(path="."))["usage"]["calls"] == 1 and (await tools.status())["status"] == "complete"
        assert "GEMINI_WRAPPER_STORE=redis" in (await tools.status(**session))["error"]["message"]
    assert redis_server.client.info("stats")["total_commands_processed"] == commands + 1 and keys


def test_the_shells_redis_does_not_replace_the_one_in_our_own_file(home, monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://application")
    assert load_settings().store == "files"
    write(home, {".config/gemini-wrapper/config.toml": 'redis_url = "redis://ours"\n'})
    assert (load_settings().store, load_settings().redis_url) == ("redis", "redis://ours")
    monkeypatch.setenv("GEMINI_WRAPPER_STORE", "Redis")
    assert (load_settings().store, load_settings().redis_url) == ("redis", "redis://application")
