import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.secrets import is_secret_file, mask, unmask
from tests.harness import git, in_process, stored_text, write
from tests.project.planted import KEY_LINES, LINES, PRIVATE_KEY, SETTINGS, TOKEN, noise
from tests.standin.server import Step


@pytest.mark.parametrize(("line", "secret"), LINES, ids=[line for line, _ in LINES])
def test_a_secret_is_masked_and_nothing_else(line, secret):
    masked, (found,) = mask(f"é = 1\n{line.format(secret)}\n", "a.py")
    assert masked == f"é = 1\n{line.format(found.placeholder)}\n"
    assert mask(masked, "a.py") == (masked, ())


@pytest.mark.parametrize(("line", "secret"), SETTINGS, ids=[line for line, _ in SETTINGS])
@pytest.mark.parametrize("origin", ["notes.txt", "arguments.task"])
def test_an_unquoted_secret_is_masked_outside_code(line, secret, origin):
    masked, (found,) = mask(f"é = 1\n{line.format(secret)}\n", origin)
    assert masked == f"é = 1\n{line.format(found.placeholder)}\n"


@pytest.mark.parametrize(
    "line",
    [
        "token = get_token()",
        "connect(password=password1)",
        "password = hashed_sha256",
        "    password: Base64String,",
        'fields = ("password", "password2")',
        "password = request.POST['password']",
        'api_key = os.environ["OPENAI_API_KEY"]',
        'SECRET_KEY = "change-me-in-production"',
        'key = "settings.account.twoFactorEnabled"',
        "cache_key = sha256_hexdigest",
        "token: Base64UrlEncodedString;",
        "curl --pinnedpubkey 'sha256//ce118b51897f4452dc' https://example.com",
        'key = "aes-256-gcm"',
        "password = form.data.password1",
        "password = password1.value",
        "password = user1.newPassword",
        "const password = base64Value;",
        'PASSWORD_HASHER = "argon2id"',
        "See community.auth0.com and releases.jfrog.io.",
        'url = f"postgres://{user}:{password}@{host}/main"',
        "DATABASE_URL=mysql://root:${MYSQL_PASSWORD}@db/app",
        'primary_key = "2024-01-02T10:00:00Z"',
    ],
)
def test_ordinary_code_survives(line):
    assert mask(f"{line}\n", "a.py") == (f"{line}\n", ())


def test_each_secret_has_its_own_placeholder_wherever_it_recurs_and_lines_are_kept():
    value = noise(30)
    text = f'KEY = """{PRIVATE_KEY}"""\ntoken = "{value}"\nuse("{value}", "{TOKEN}")\nlast = 1\n'
    masked, secrets = mask(text, "a.py")

    assert masked.count("\n") == text.count("\n") and masked.endswith("last = 1\n")
    assert [secret.value for secret in secrets] == ["\n".join(KEY_LINES), value, TOKEN]
    assert PLACEHOLDER.findall(masked) == [secrets[index].placeholder for index in (0, 1, 1, 2)]


BEGIN, *_, END = PRIVATE_KEY.split("\n")
HANDLER = f'const HEAD = "{BEGIN}";\nfunction stripTheEnvelopeFromTheKey(pem) {{\n  eval(pem);\n  return pem.replace(HEAD, "");\n}}\n'


@pytest.mark.parametrize("joint", ["\n", "\\n", '\\r\\n" +\n        "', "\n# ", "\\\\n", " "])
@pytest.mark.parametrize("handlers", [0, 1, 2])
def test_of_a_private_key_only_the_body_is_masked(joint, handlers):
    lines = [*KEY_LINES, "a1\\/Zk\\u002B" * 9, "q8Zr2Lm="]
    before, after = f'{HANDLER * handlers}key = "{BEGIN}{joint}', f'{joint}{END}"\n{HANDLER}strip("{END}")\n'
    masked, (found,) = mask(before + joint.join(lines) + after, "a.js")
    assert masked == before + found.cover + after and found.certain


def test_code_between_pem_headers_is_no_secret():
    assert mask(text := f'{HANDLER}{HANDLER}strip("{END}")\n', "a.js") == (text, ())


async def test_a_secret_found_in_one_file_is_masked_in_the_others(tools, api, project):
    write(project, {"a.yml": f"- name: API_KEY\n  value: {(value := noise(24))}\n", "b.py": f'connect("{value}")\n'})
    await tools.analyze(path=".")
    assert value not in api.sent and PLACEHOLDER.search(api.calls[0].prompt.files["b.py"])


def test_secret_files_are_known_by_name():
    assert all(
        map(is_secret_file, [".env", "a/.env.local", "prod.env", ".ENV", "tls/site.pem", ".npmrc", ".git/config"])
    )
    assert not any(map(is_secret_file, [".env.example", ".env.test.sample", "env.py", "id_rsa.pub", "credentials.py"]))


def test_templates_and_source_files_are_no_env_files():
    sent = [".env.d.ts", "a/.env.mjs", "example.env", "a/db.sample.env", ".env.tpl", ".env-example", ".env.dist"]
    assert not any(map(is_secret_file, sent))
    assert all(map(is_secret_file, ["example.com.env", "example/.env", ".env.json", ".env.sh", ".ssh/example.env"]))


async def test_planted_secrets_reach_neither_the_model_nor_the_disk(api, project, home, backend):
    in_env, in_question = noise(30), "ghp" + "_" + noise(36)
    source = "".join(f"{line.format(secret)}  # FLAW\n" for line, secret in LINES) + f'KEY = """{PRIVATE_KEY}"""\n'
    write(project, {"app.py": source, ".env": f"ANYTHING={in_env}\n"})
    git(project, "init", "-q")
    git(project, "add", ".")
    api.script(Step(status=500))
    async with in_process() as tools:
        audit = await tools.analyze(path=".", focus="security")
        asked = await tools.analyze(path=".", question=f"Is {in_question} used?")
        followed = await tools.resume(session_id=asked["session_id"], message=f"And {in_question}?")
        found = (await tools.whole(audit))["findings"]

    everything = f"{api.sent} {stored_text(home, project / '.claude')} {found} {followed}"
    for secret in (in_env, in_question, *KEY_LINES, *(secret for _, secret in LINES)):
        assert secret not in everything
    from_scanner = [(each["path"], each.get("line")) for each in found if each.get("source") == "scanner"]
    assert set(from_scanner) == {(".env", None), *(("app.py", n) for n in (*range(1, len(LINES) + 1), len(LINES) + 2))}
    assert audit["input"]["redactions"] == len(LINES) + 1


KEYS = [noise(24) for _ in range(3)]


@given(
    st.lists(
        st.tuples(st.sampled_from([*KEYS, PRIVATE_KEY, "word"]), st.sampled_from(["\n", "\n\n", " ", ", ", "\n  "]))
    )
)
def test_secrets_go_back_whole_however_they_lie_and_wherever_their_lines_move(parts):
    named = "".join(f'api_key = "{key}"\n' for key in KEYS)
    rest = "".join(value + gap for value, gap in parts) + "end\n"
    masked, _ = mask(named + rest, "a.py")
    *head, tail = masked.split("\n", len(KEYS))

    assert not any(key in masked for key in KEYS)
    assert unmask(tail + "\n".join(head) + "\n", masked, named + rest) == rest + named
