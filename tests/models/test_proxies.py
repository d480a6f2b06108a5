import asyncio
import contextlib

import pytest


@pytest.fixture
async def proxy(api):
    """Speaks HTTP and SOCKS 5, and leads only to the stand-in. Gives its address and the protocols that it heard."""
    heard, connections = [], set()

    async def relay(reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while data := await reader.read(65_536):
                writer.write(data.replace(f"POST {api.url}".encode(), b"POST "))

    async def serve(reader, writer):
        connections.add(asyncio.current_task())
        first = await reader.read(65_536)
        heard.append("socks" if first[0] == 5 else "http")
        far_reader, far_writer = await asyncio.open_connection(*api.url.removeprefix("http://").split(":"))
        if first[0] == 5:
            writer.write(b"\5\0")
            await reader.read(300)
            writer.write(b"\5\0\0\1" + bytes(6))
        else:
            far_writer.write(first.replace(f"POST {api.url}".encode(), b"POST "))
        await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", heard
        await asyncio.gather(*connections)


@pytest.mark.parametrize(
    ("variables", "heard"),
    [
        ({"HTTP_PROXY": "http://{}"}, ["http"]),
        ({"http_proxy": "{}"}, ["http"]),
        ({"ALL_PROXY": "socks5://{}"}, ["socks"]),
        ({"all_proxy": "socks://{}/"}, ["socks"]),
        ({"HTTP_PROXY": "socks5h://{}"}, ["socks"]),
        ({"http_proxy": "http://{}", "ALL_PROXY": "socks4://{}"}, ["http"]),
        ({"ALL_PROXY": "socks5://{}", "NO_PROXY": "example.com, 127.0.0.1"}, []),
    ],
)
async def test_a_proxy_works_by_any_usual_variable_and_scheme(proxy, tools, monkeypatch, variables, heard):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(proxy[0]))
    assert (await tools.delegate(task="Hello."))["status"] == "complete" and proxy[1] == heard
