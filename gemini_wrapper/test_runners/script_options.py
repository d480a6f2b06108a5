"""Setting our options for jest or vitest beside those of the project's script."""

from typing import NamedTuple

from gemini_wrapper.test_runners.commands import Words

# Names are compared in lower case and without dashes, since both runners take `--run-in-band` for `--runInBand`.
# These would wait for a person, change the project, or send a report elsewhere.
DROPPED = {
    *("watch", "watchall", "watchman", "ui", "open", "standalone", "inspect", "inspectbrk", "inspectwait", "run"),
    *("u", "update", "updatesnapshot", "b", "coverage", "collectcoverage", "testresultsprocessor"),
}
# A word after one of these is a filter for test files, not the option's value.
SWITCHES = {
    *("watch", "watchall", "watchman", "ui", "open", "standalone", "run", "u", "update", "updatesnapshot", "ci"),
    *("coverage", "collectcoverage", "coverage.enabled", "i", "runinband", "verbose", "silent", "json", "cache"),
    *("color", "colors", "forceexit", "detectopenhandles", "detectleaks", "passwithnotests", "logheapusage", "e"),
    *("expand", "nostacktrace", "runtestsbypath", "randomize", "clearmocks", "resetmocks", "restoremocks", "o"),
    *("resetmodules", "onlychanged", "errorondeprecated", "testlocationinresults", "workerthreads", "usestderr"),
    *("globals", "dom", "isolate", "allowonly", "fileparallelism", "typecheck", "hideskippedtests", "inspectbrk"),
}
# jest takes every word up to the next option for a value of these.
LISTS = {
    *("reporters", "coveragereporters", "coveragepathignorepatterns", "projects", "selectprojects", "ignoreprojects"),
    *("roots", "setupfiles", "setupfilesafterenv", "testmatch", "testregex", "testpathignorepatterns"),
    *("testpathpattern", "testpathpatterns", "moduledirectories", "modulefileextensions", "modulepaths"),
    *("modulepathignorepatterns", "transformignorepatterns", "watchpathignorepatterns", "snapshotserializers"),
}


class Option(NamedTuple):
    name: str
    words: Words

    @property
    def value(self) -> str:
        return self.words[-1] if len(self.words) > 1 else self.words[0].partition("=")[2]


def parse_arguments(runner: str, words: Words) -> tuple[list[Option], Words]:
    """The options, and the filters for test files."""
    options: list[Option] = []
    filters: Words = []
    is_open = False
    for word in words:
        if word == "--":
            is_open = False
        elif word.startswith("-"):
            name = _name(word)
            options.append(Option("watch" if (runner, name) == ("vitest", "w") else name, [word]))
            is_open = name in LISTS or ("=" not in word and not word.startswith("--no-"))
        elif is_open and _is_value(options[-1].name, word):
            options[-1].words.append(word)
            is_open = options[-1].name in LISTS
        else:
            filters.append(word)
            is_open = False
    is_subcommand = runner == "vitest" and filters[:1] in (["run"], ["watch"], ["dev"])
    return options, filters[is_subcommand:]


def merge_options(theirs: list[Option], ours: Words) -> Words:
    """Theirs without those that ours replace, then ours. Given twice, an option becomes a list or an error."""
    replaced = DROPPED | set(map(_name, ours))
    kept = [each for each in theirs if each.name not in replaced and not each.name.startswith("outputfile.")]
    return [*(word for each in kept for word in each.words), *ours]


def _name(word: str) -> str:
    return word.partition("=")[0].removeprefix("--no-").replace("-", "").lower()


def _is_value(option: str, word: str) -> bool:
    if option in ("b", "bail"):
        return word.isdigit()
    return option not in SWITCHES or word in ("true", "false", "passed-only")
