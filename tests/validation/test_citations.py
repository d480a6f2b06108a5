import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gemini_wrapper.domain.answers import Location
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.shards import Shard, plan_shards
from gemini_wrapper.validation.citations import Locator, Miss
from tests.harness import module

SOURCE = """\
class Account:
    def withdraw(self, amount):
        if amount >= self.balance:
            raise Overdrawn(
                amount,
                self.balance,
            )
        self.log()

    def deposit(self, amount):
        self.balance += amount
        self.log()
# 残高が不足しています
def later(): ...
"""


def locate(quote, path="src/bank.py", **more):
    shard = Shard.of([Document("src/bank.py", SOURCE), Document("src/other.py", "unique = 1\nself.log()\n")])
    found = Locator(shard).locate(Location(path=path, quote=quote, **more))
    return found if isinstance(found, Miss) else found.placed()


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("if amount >= self.balance:", 3),
        ("if amount>=self.balance", 3),
        ("\t\traise Overdrawn(amount, self.balance,)", 4),
        ("def withdraw(self, amount):\n    ...\n    self.log()", 2),
        ("def deposit(self, amount):\n    # ...\n    self.log()", 10),
        ("raise Overdrawn(…)", 4),
        ("... self.balance += amount ...", 11),
        ("def later(): ...", 14),
        ("不足して", 13),
    ],
)
def test_an_honest_quote_is_located(quote, line):
    assert locate(quote).line == line


@pytest.mark.parametrize(
    "quote",
    [
        "if amount > self.balance:",
        "if amount >",
        "self.balance = amount",
        "mount >= self",
        "def withdrawn",
        "raiseOverdrawn",
        "self.balance += amount ... raise Overdrawn",
        "IF AMOUNT",
        ")",
        "...",
    ],
)
def test_nothing_is_fuzzy(quote):
    assert isinstance(locate(quote), Miss)


def test_the_quote_returned_is_the_files_own_lines():
    assert locate("raise Overdrawn( amount").quote == "raise Overdrawn(\n    amount,"


def test_a_symbol_breaks_a_tie_and_otherwise_every_line_is_given():
    assert (
        locate("self.log()").model_dump(mode="json", exclude_defaults=True).items()
        >= {"line": 8, "also_at": [12], "symbol": "Account.withdraw"}.items()
    )
    for symbol in ("deposit", "Account.deposit()", "Account::deposit", "def deposit"):
        assert locate("self.log()", symbol=symbol).line == 12
    assert locate("self.balance += amount", symbol="withdraw").line == 11


def test_a_quote_that_occurs_once_elsewhere_corrects_the_path():
    assert locate("unique = 1").path == locate("unique = 1", path="ghost.py").path == "src/other.py"
    assert isinstance(locate("self.log()", path="ghost.py"), Miss)


@pytest.mark.parametrize("path", ["./src/bank.py", "src\\bank.py", "bank.py", "src/bank.py:8"])
def test_a_path_is_read_generously(path):
    assert locate("self.log()", path=path).path == "src/bank.py"


def test_only_a_file_or_folder_that_was_sent_may_go_unquoted():
    assert locate("", path="src/").model_dump(mode="json", exclude_defaults=True) == {"path": "src", "unquoted": True}
    assert isinstance(locate("", path="sr"), Miss)


def test_a_quote_deep_in_one_long_line_is_shown_from_its_start():
    shard = Shard.of([Document("a.js", "a();" * 5_000 + "eval(x);" + "b();" * 5_000)])
    quote = Locator(shard).cite([Location(path="a.js", quote="eval(x)")]).quote
    assert quote.startswith("…eval(x);") and len(quote) <= 240


def test_lines_count_from_the_start_of_a_split_file():
    last = plan_shards([Document("big.py", module("f", functions=200))], tokens=1_000)[-1]
    assert Locator(last).cite([Location(path="big.py", quote="def f_199(request):")]).line == 1195


@given(st.lists(st.text(st.characters(exclude_characters="\n"), max_size=20), min_size=1, max_size=20), st.data())
def test_any_lines_of_any_file_are_located(lines, data):
    first = data.draw(st.integers(0, len(lines) - 1))
    assume(any(map(str.isalnum, lines[first])))
    quote = "\n".join(lines[first : first + data.draw(st.integers(1, 3))])
    citation = Locator(Shard.of([Document("a.txt", "\n".join(lines))])).cite([Location(path="a.txt", quote=quote)])
    assert first + 1 in (citation.line, *citation.also_at)
