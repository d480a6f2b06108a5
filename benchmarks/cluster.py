"""One job on several workers."""

from benchmarks.rig import completed, timed
from tests.harness import on_stdio, package, write
from tests.redis_server import RedisServer, workers
from tests.standin.server import Step


async def cluster(rig):
    write(rig.project, package(256))
    rig.api.model.sloppy = False
    seconds = {}
    with RedisServer(rig.project.parent) as server:
        env = rig.on(
            "gemini-api", REDIS_URL=server.url, GEMINI_WRAPPER_CONCURRENCY="2", GEMINI_WRAPPER_SHARD_TOKENS="2000"
        )
        for count in (1, 4):
            with workers(server, [env] * count):
                async with on_stdio(rig.project, env) as tools:
                    await tools.delegate(task="Start up.", backend="cluster")
                    rig.api.respond = lambda call: Step(delay=1)
                    seconds[count], reply = await timed(
                        completed(tools, tools.analyze(path=".", backend="cluster", fresh=True))
                    )
    measure = f"{reply['input']['shards']} shards at 1 s a call, on 1 and 4 workers of 2 calls each"
    yield measure, f"{seconds[1]:.1f} s; {seconds[4]:.1f} s ({seconds[1] / seconds[4]:.2f} times as fast)"


ALL = (cluster,)
