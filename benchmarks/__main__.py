import asyncio
import sys
from functools import partial

from benchmarks import cluster, core, faults, indexing, masking, matrix, peers, wide
from benchmarks.models import EVERYWHERE, rig_on
from benchmarks.rig import rig

# Each benchmark with the backends and stores that it runs on. With none, it chooses its own.
RUNS = {
    **dict.fromkeys((*peers.ALL, *core.ALL, *indexing.ALL), ()),
    **dict.fromkeys((*matrix.ALL, *wide.ON_EVERY_BACKEND), EVERYWHERE),
    wide.ten_djangos: [("gemini-api", "files")],
    **dict.fromkeys((*cluster.ALL, *faults.ALL, *masking.ALL), ()),
}
BENCHMARKS = {each.__name__: each for each in RUNS}


async def main(names):
    print("| Measure | Result |\n|---|---|")
    for benchmark in map(BENCHMARKS.get, names or BENCHMARKS):
        rigs = {f" (`{backend}`, {store})": partial(rig_on, backend, store) for backend, store in RUNS[benchmark]}
        for where, make_rig in (rigs or {"": rig}).items():
            with make_rig() as fresh:
                async for measure, result in benchmark(fresh):
                    print(f"| {measure}{where} | {result} |", flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"Unknown: {', '.join(unknown)}. The benchmarks are {', '.join(BENCHMARKS)}.")
    sys.setswitchinterval(0.0005)  # The stand-in's threads share this process with the client that is timed.
    asyncio.run(main(sys.argv[1:]))
