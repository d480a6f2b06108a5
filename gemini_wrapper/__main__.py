"""The entry point, and what must happen before the slow imports."""

import atexit
import gc
import sys

from gemini_wrapper.context.secret_spans import load_scanner

JOB_COMMANDS = {"analyze", "scan", "research", "generate", "dialogue", "test", "document", "review", "delegate", "pack"}


def main() -> None:
    # Starting up, and reading a tree, make many objects and little garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Or Python goes through all of them as it exits.
    if JOB_COMMANDS.intersection(sys.argv[1:2]) and not {"-h", "--help"}.intersection(sys.argv):
        load_scanner()  # It takes as long as the imports, on another core.
    from gemini_wrapper.cli.main import main as commands

    commands()


if __name__ == "__main__":
    main()
