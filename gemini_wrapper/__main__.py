import gc


def main() -> None:
    # Starting up, and reading a tree, make many objects and little garbage.
    gc.set_threshold(100_000)
    from gemini_wrapper.cli.main import main as commands

    commands()


if __name__ == "__main__":
    main()
