import gzip
import random
import struct

import pytest

from gemini_wrapper.project.reading import to_document
from tests.harness import git, module, write
from tests.project.planted import TOKEN
from tests.project.samples import archive
from tests.tasks.test_generate import writes

CODE = module("app", flaws=())
LEGACY = [
    ("cp1252", "café"),
    ("cp1252", "Größe der Datei prüfen"),
    ("cp1252", "it’s “quoted” – yes"),
    ("cp1252", "Copyright © 2009 José García"),
    ("cp1250", "Błąd połączenia"),
    ("cp1251", "Проверка входных данных"),
    ("koi8-r", "Файл не найден"),
    ("euc-jp", "入力を確認する"),
    ("euc-jp", "これはコメントです"),
    ("shift_jis", "ファイルが見つかりません"),
    ("cp932", "表示ソフト①"),
    ("iso2022-jp", "入力を確認する"),
    ("gbk", "检查用户输入"),
    ("big5", "檔案不存在"),
    ("euc-kr", "사용자 입력을 확인"),
]


async def sent(tools, api, project, files):
    write(project, files)
    await tools.analyze(path=".")
    return api.calls[0].prompt.files


async def edited(tools, api, project, before, edit, name="a.txt"):
    write(project, {name: before})
    files = writes(api, {name: ""})
    api.model.prose = lambda prompt: edit(prompt.files[name])
    reply = await tools.apply(session_id=(await tools.generate(spec="Edit it.", files=files))["session_id"])
    return reply["error"]["message"] if reply["status"] == "failed" else (project / name).read_bytes()


@pytest.mark.parametrize(("encoding", "words"), LEGACY)
async def test_one_line_in_a_legacy_encoding_is_read_and_more_is_written_in_it(tools, api, project, encoding, words):
    text = f"{CODE}# {words}\n{CODE}"
    after = await edited(tools, api, project, text.encode(encoding), lambda old: f"{old}x = '{words}'\n")
    assert f"# {words}\n" in api.calls[-1].prompt.text
    assert after == f"{text}x = '{words}'\n".encode(encoding)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# -*- coding: iso-8859-15 -*-\nsign = '€'\n", "iso8859-15"),
        ('<?xml version="1.0" encoding="ISO-8859-5"?>\n<a>да</a>\n', "iso8859-5"),
        ("# coding: utf-8\n# Проверка входных данных\n", "cp1251"),
        (f"{'var a=1;' * 5_000}alert('检查用户输入');{'var b=2;' * 5_000}\n", "gbk"),
        (f"{'x = 1' * 20}\n" * 3_000 + "# Проверка входных данных\n", "cp1251"),
        *((f"x = 1\n# führt 入力\n{CODE}", each) for each in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32")),
        ("入力を確認する", "utf-16"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_declared_wide_and_long_files_are_read(text, encoding):
    assert to_document("a.txt", text.encode(encoding), named=False).text == text


@pytest.mark.parametrize(
    ("data", "assumed"),
    [
        (b"x = 1\x0c\n", None),
        (b"echo '\x1b$B' \x1b[0m\n", None),
        ("café \ufffd\n".encode(), None),
        ("café\n".encode("utf-8-sig") + b"\xff", None),
        ("café\n".encode("utf-16"), None),
        ("café\n".encode("utf-32"), None),
        ("café au lait\n".encode("utf-16-le"), "utf-16-le"),
        ("café au lait\n".encode("cp1252"), "cp1252"),
        ("café\n".encode() + b"\xff", "utf-8"),
    ],
)
def test_an_encoding_is_assumed_only_where_the_bytes_are_ambiguous(data, assumed):
    assert to_document("a.py", data, named=False).assumed_encoding == assumed


@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff", b"\xe3\x81"])
async def test_utf8_with_a_stray_byte_is_read_as_utf8_and_keeps_that_byte(tools, api, project, stray):
    before = "# café\r\n".encode() + b"# a" + stray + b"b\nx = 1\r\n"
    after = await edited(tools, api, project, before, lambda old: old.replace("x = 1", "x = 'né'"))
    assert "# café\n# a\ufffdb\n" in api.calls[-1].prompt.text
    assert after == before.replace(b"x = 1", "x = 'né'".encode())


async def test_stray_bytes_on_an_edited_line_are_kept(tools, api, project):
    before = "# déjà vérifié à côté\n".encode() + b"x = 1  # caf\xe9 and it\x92s\ny = 1  # na\xefve\n"
    after = await edited(tools, api, project, before, lambda old: old.replace("= 1", "= 22"))
    assert after == before.replace(b"= 1", b"= 22")


@pytest.mark.parametrize(
    ("before", "encoding"),
    [
        ("# déjà vérifié à côté\n".encode() + b"a\xfe\na\xff\n", "utf-8"),
        ("# 入力を確認する\n".encode("cp932") + b"# \x87\x90\n# \x81\xe0\n", "cp932"),  # Two codes for one character.
        (
            "\ufeff# \u0a41\u0100 is no line end, and this is half a pair: \ud800\n".encode(
                "utf-16-le", "surrogatepass"
            ),
            "utf-16-le",
        ),
        ("\ufeffa\n".encode("utf-32-be"), "utf-32-be"),
    ],
)
async def test_untouched_lines_keep_bytes_that_would_not_survive_decoding(tools, api, project, before, encoding):
    assert await edited(tools, api, project, before, lambda old: f"{old}y\n") == before + "y\n".encode(encoding)


@pytest.mark.parametrize("control", "\x0c\x0b\x1b\x01\x1a\x7f\0")
async def test_ascii_with_a_control_character_grows_into_utf8(tools, api, project, control):
    before = f"x = 1\n# {control} next\ny = 2\n"
    assert await edited(tools, api, project, before, lambda old: f"{old}'café'\n") == f"{before}'café'\n".encode()


async def test_an_edited_line_keeps_its_nul(tools, api, project):
    assert await edited(tools, api, project, "one\0two\n", str.upper) == b"ONE\0TWO\n"


async def test_ascii_that_declares_an_encoding_grows_into_that_one(tools, api, project):
    after = await edited(tools, api, project, "# coding: latin-1\n", lambda old: f"{old}x = 'café'\n", "a.py")
    assert after == b"# coding: latin-1\nx = 'caf\xe9'\n"


async def test_a_character_that_the_encoding_lacks_is_named(tools, api, project):
    message = await edited(tools, api, project, "café au lait\n".encode("cp1252"), lambda old: f"{old}日\n")
    assert "a.txt is in cp1252, which has no '日'." in message


async def test_text_with_control_characters_is_read(tools, api, project):
    files = {
        "colours": "echo '\x1b[31mno\x1b[0m \x1b(B\x1b[m'\n",
        "progress.log": "10%\b\b\b20%\a\n",
        "orders.txt": "8=FIX\x019=5\x0135=0\x01\n",
        "table.txt": "a\x1fb\x1fc\x1e\n",
        "note.txt": "one\0two\n",
    }
    assert await sent(tools, api, project, files) == files | {"note.txt": "one␀two\n"}


async def test_binaries_are_skipped_however_small(tools, project):
    binaries = {
        "counts.dat": struct.pack("<20H", *range(20)),
        "levels.dat": struct.pack("<26H", *range(65, 91)),
        "ids.dat": struct.pack(">8I", *range(1, 9)),
        "marked.dat": b"\xff\xfe" + random.Random(0).randbytes(200),
        "noise.dat": random.Random(0).randbytes(200),
        "zeros.dat": bytes(8),
        "empty.wasm": b"\0asm\x01\0\0\0",
        "a.gz": gzip.compress(b"x = 1\n"),
        "a.zip": archive({"a.py": CODE}, compression=0),
        "~$open.docx": b"\x03Ann" + bytes(50),
    }
    write(project, binaries | {"a.py": "x = 1\n"})
    assert (await tools.analyze(path="."))["input"]["skipped"] == {"binary": len(binaries)}


@pytest.mark.parametrize("name", ["a.py", "a.sh", "a.js", "a.ps1", "Makefile", "script"])
@pytest.mark.parametrize("padding", ["\0", "\0\x01" * 500], ids=["one", "many"])
async def test_source_cannot_hide_from_a_review_behind_control_bytes(tools, api, project, name, padding):
    git(project, "init", "-q")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    first = "#!/bin/sh" if name == "script" else "GIF89a=1"
    write(project, {name: f"{first}\n# {padding}\nkey = '{TOKEN}'\nrun(x)  # FLAW\n"})
    api.model.flaw = r"(?m)^(?![-+]).*\bFLAW\b"
    findings = (await tools.review())["result"]["findings"]

    assert (name, 4) in {(each["path"], each["line"]) for each in findings}
    assert TOKEN not in api.sent


async def test_a_binary_with_the_name_of_source_leaves_a_review_incomplete(tools, project):
    git(project, "init", "-q")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    write(project, {"video.ts": random.Random(0).randbytes(10_000), "a.py": "x = 1\n"})
    reply = await tools.review()
    assert (reply["input"]["unread"], reply["result"]["verdict"]) == (1, "not_reviewed")
