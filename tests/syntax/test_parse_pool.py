import os

import pytest

from gemini_wrapper.errors import ParserError
from gemini_wrapper.syntax.outline import outline
from gemini_wrapper.syntax.parse_pool import FEWEST_CHARACTERS, parse_each
from tests.harness import module, package, write


@pytest.mark.parametrize("count", [0, 1, 7, 151])
def test_spread_calls_give_the_same_results_in_the_same_order(count):
    calls = [(module(f"é{n}", functions=4_000 // count), "python") for n in range(count)]
    assert parse_each(outline, calls) == [outline(*call) for call in calls]


def test_much_text_is_handled_in_another_process_and_little_in_this_one():
    asking = "__import__('os').getpid()"
    assert parse_each(eval, [(asking,)]) == [os.getpid()]
    assert parse_each(eval, [(asking.ljust(FEWEST_CHARACTERS),)]) != [os.getpid()]


def test_a_parser_that_dies_is_an_error_with_a_remedy():
    with pytest.raises(ParserError, match=r"exit code 9.*exclude the largest files"):
        parse_each(eval, [("__import__('os')._exit(9)".ljust(FEWEST_CHARACTERS),)])


async def test_parsing_a_large_project_runs_none_of_its_code(tools, project):
    planted = dict.fromkeys(("pickle.py", "gemini_wrapper/__init__.py"), "open('ran', 'w')\n")
    write(project, package(count=40, functions=100) | planted)
    result = await tools.whole(await tools.scan(path=".", include_content=False))

    assert sum(len(each.get("exports", ())) for each in result["files"]) == 4_000
    assert not (project / "ran").exists()
