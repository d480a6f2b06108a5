"""How often the entry and the sink of a real vulnerability share a prompt of the first pass.

    python -m benchmarks.vulngym ENTRIES.jsonl CLONE...

ENTRIES is data/entries.jsonl of https://github.com/Tencent/VulnGym. Each CLONE is a git repository of one of its
projects. Traces whose commit is in no clone are left out.
"""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.packed import isolated, packed, share_a_prompt

MEASURES = {
    "ends alone": "Entry and sink share a shard",
    "ends": "Entry and sink share a prompt, with context",
    "steps alone": "Steps from file to file that lie in one shard",
    "steps": "Steps from file to file that lie in one prompt, with context",
}


def place(node):
    return node["file"], int(str(node["line"]).partition("-")[0])


def check_out(commit, clones, folder):
    """A file that a partial clone lacks is left out."""
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(subprocess.run, env=os.environ | {"GIT_INDEX_FILE": f"{scratch}/index"}, capture_output=True)
        for clone in clones:
            if run(["git", "-C", clone, "read-tree", commit]).returncode == 0:
                run(["git", "-C", clone, f"--work-tree={folder}", "checkout-index", "--all"])
                return True
    return False


async def main(entries, clones):
    rows = map(json.loads, entries.read_text().splitlines())
    rows = [row for row in rows if row["entry_point"]["file"] != row["critical_operation"]["file"]]
    found, totals = Counter(), Counter()
    for commit, own in itertools.groupby(sorted(rows, key=lambda row: row["commit"]), lambda row: row["commit"]):
        with tempfile.TemporaryDirectory() as name:
            if not check_out(commit, clones, root := Path(name)):
                continue
            prompts, _ = await packed(root, focus="security")
            shards = [each for each in prompts if each.text.startswith("You are auditing")]
            for row in own:
                steps = [pair for pair in itertools.pairwise(map(place, row["trace"])) if pair[0][0] != pair[1][0]]
                pairs = [("ends", (place(row["entry_point"]), place(row["critical_operation"])))]
                for kind, pair in pairs + [("steps", each) for each in steps]:
                    totals[kind] += 1
                    found[kind] += share_a_prompt(shards, root, pair)
                    found[f"{kind} alone"] += share_a_prompt(shards, root, pair, with_context=False)
    print("| Measure | Result |\n|---|---|")
    for name, label in MEASURES.items():
        print(f"| {label} | {found[name]} of {totals[name.split()[0]]} |")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    entries, *clones = (Path(each).resolve() for each in sys.argv[1:])
    with isolated():
        asyncio.run(main(entries, clones))
