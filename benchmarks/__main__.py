import asyncio
import sys

from benchmarks import cluster, core, faults, matrix, peers, wide
from benchmarks.rig import rig

BENCHMARKS = {
    each.__name__: each for each in (*peers.ALL, *core.ALL, *matrix.ALL, *wide.ALL, *cluster.ALL, *faults.ALL)
}


async def main(names):
    print("| Measure | Result |\n|---|---|")
    for name in names or BENCHMARKS:
        with rig() as fresh:
            async for measure, result in BENCHMARKS[name](fresh):
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"Unknown: {', '.join(unknown)}. The benchmarks are {', '.join(BENCHMARKS)}.")
    sys.setswitchinterval(0.0005)  # The stand-in's threads share this process with the client that is timed.
    asyncio.run(main(sys.argv[1:]))
