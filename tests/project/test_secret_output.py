import pytest

from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.test_runners.output import OutputFilter
from tests.harness import write

SETTINGS = (
    "DB_PASSWORD=otter\nexport API_TOKEN='a b#c'\nPIN=4821\nSERVICE=x7Kp2\nHOST=localhost\nTOKEN_TTL=3600\nDEBUG=1\n"
)


def test_short_values_of_the_env_file_are_masked_as_whole_words(project):
    write(project, {".env": SETTINGS, "app.py": ""})
    output = OutputFilter(Tree(Roots(project, (project,), project)), project)
    masked = output.masked("otter|a b#c|4821|x7Kp2|localhost|3600|1|spotter")
    assert PLACEHOLDER.sub("*", masked) == "*|*|*|*|localhost|3600|1|spotter"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "DATABASE_URL=postgres://app:otter@db/app\n"),
        (".env", "DATABASE_URL=postgres://app:%6Ftter@db/app\n"),
        (".env.test", "REDIS_PASSWORD: otter\n"),
        (".env-local", "PIN: otter\n"),
        (".dev.vars", "DB=Server=db;Password=otter;Port=1\n"),
        (".envrc", "mysql -u app -potter\n"),
        (".env", "A=b\0DB_PASSWORD=\0otter\0MODE=fast\0"),
    ],
)
def test_whatever_is_found_in_an_env_file_is_masked_alone_and_beside_nuls(project, name, text):
    write(project, {name: text, "app.py": ""})
    output = OutputFilter(Tree(Roots(project, (project,), project)), project)
    masked = output.masked("otter spotter app X\0otter X\\x00otter o\0t\0t\0e\0r\0")
    assert PLACEHOLDER.sub("*", masked) == "* spotter app X\0* X\\x00* *"
