"""The entry point, and what must happen before the slow imports."""

import sys

from gemini_wrapper.project.secret_spans import load_scanner

JOB_COMMANDS = {"analyze", "scan", "research", "generate", "dialogue", "test", "document", "review", "delegate", "pack"}


def main() -> None:
    if JOB_COMMANDS.intersection(sys.argv[1:2]) and not {"-h", "--help"}.intersection(sys.argv):
        load_scanner()  # It takes as long as the imports, on another core.
    from gemini_wrapper.cli.main import main as commands

    commands()


if __name__ == "__main__":
    main()
