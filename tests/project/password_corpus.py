"""Ordinary settings and source that hold generated passwords, each quoted as its format demands."""

import json
import random
import re
import shlex
import string
from dataclasses import dataclass
from xml.sax.saxutils import escape

import yaml

from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.secrets import mask

KEYBOARD = string.ascii_letters + string.digits + string.punctuation
WORDS = ["autumn", "heron", "copper", "violet", "harbour", "mango", "lantern", "glacier", "pepper", "walnut"]
NAMES = ["password", "db_password", "admin_pass", "smtp_passwd", "client_secret", "api_key", "passphrase", "auth_token"]
STYLES = [
    lambda r: "".join(r.choices(KEYBOARD, k=r.randint(8, 24))),
    lambda r: "".join(r.choices(KEYBOARD, k=r.randint(8, 24))),
    lambda r: "".join(r.choices(string.ascii_letters, k=r.randint(6, 16))),
    lambda r: "".join(r.choices(string.ascii_lowercase + string.digits, k=r.randint(3, 5))),
    lambda r: "".join(r.sample(WORDS, r.randint(1, 2))),
    lambda r: "_".join([*map(str.title, r.sample(WORDS, r.randint(1, 2))), str(r.randint(1, 2040))]),
    lambda r: f"{r.choice(WORDS).title()}{r.randint(1, 2040)}{r.choice('!@#$%&*?')}",
    lambda r: " ".join(r.sample(WORDS, 3)),
    lambda r: r.choice(WORDS) + "".join(r.choices("äßéñжш密码", k=3)),
]


def double(value):
    return json.dumps(value, ensure_ascii=False)


def single(value):
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def doubled(value):
    return "'" + value.replace("'", "''") + "'"


def expanding(value):
    return '"' + re.sub(r'([\\"$`])', r"\\\1", value) + '"'


def scalar(value):
    return yaml.safe_dump({"k": value}, allow_unicode=True)[3:-1]


def attribute(value):
    return escape(value, {'"': "&quot;"})


def in_properties(value):
    return value.replace("\\", "\\\\")


def unspaced(value):
    return value.replace(" ", "-")


def in_connection(value):
    return doubled(value) if re.search("[;'\"]", value) else value


# Each is a path, a text with places for the value («) and the name (in three cases), and the value's quoting.
FORMATS = [
    ("application.properties", "server.port=8080\nspring.datasource.<name>=«\nlogging.level=INFO\n", in_properties),
    ("app.ini", "[db]\nhost = localhost\n<name> = «\nport = 5432\n", str),
    (".env.example", "DEBUG=1\n<NAME>=«\n", shlex.quote),
    ("config.yml", "db:\n  user: app\n  <name>: «\n  port: 5432\n", scalar),
    ("values.yaml", "db:\n  <camel>: |-\n    «\n  port: 5432\n", str),
    ("pod.yaml", "env:\n  - name: <NAME>\n    value: «\n  - name: MODE\n    value: fast\n", scalar),
    ("compose.yml", "services:\n  db:\n    environment:\n      <NAME>: « # Local.\n", scalar),
    ("compose.yaml", 'environment:\n  - "<NAME>=«"\n  - MODE=fast\n', lambda value: double(value)[1:-1]),
    ("config.toml", '[db]\nuser = "app"\n<name> = «\n', double),
    ("config.json", '{"user": "app", "<camel>": «, "port": 5432}\n', double),
    ("task.json", '[{"name": "<NAME>", "value": «}]\n', double),
    ("main.tf", 'resource "db" "main" {\n  <name> = «\n}\n', double),
    ("variables.tf", 'variable "<name>" {\n  type    = string\n  default = «\n}\n', double),
    ("Dockerfile", "FROM debian\nENV <NAME>=« MODE=fast\n", expanding),
    ("deploy.sh", "set -e\nexport <NAME>=«\nrun\n", shlex.quote),
    ("backup.sh", "mysqldump -u root -p« app > app.sql\n", shlex.quote),
    ("copy.sh", "sshpass -p « scp a host:b\n", shlex.quote),
    ("fetch.sh", "curl -s -u admin:« https://example.com\n", shlex.quote),
    ("flush.sh", "redis-cli -h cache -a « flushall\n", shlex.quote),
    ("push.sh", "docker login -u ci -p « example.com\n", shlex.quote),
    ("users.sh", "htpasswd -bc users admin «\n", shlex.quote),
    ("tool.sh", "tool --user app --password « --verbose\n", shlex.quote),
    ("redis.conf", "port 6379\nrequirepass «\n", double),
    ("replica.conf", "port 6379\nmasterauth «\n", double),
    ("msmtp.conf", "user app\npassword «\ntls on\n", unspaced),
    ("init.sql", "CREATE ROLE app WITH LOGIN PASSWORD «;\n", doubled),
    ("users.sql", "CREATE USER 'app'@'%' IDENTIFIED BY «;\n", doubled),
    (
        "appsettings.json",
        '{"Db": "Server=db;User Id=app;Password=«;Encrypt=true"}\n',
        lambda v: double(in_connection(v))[1:-1],
    ),
    ("settings.xml", "<server>\n  <<camel>>«</<camel>>\n</server>\n", escape),
    ("context.xml", '<Resource user="app" <camel>="«" port="5432"/>\n', attribute),
    ("beans.xml", '<property name="<camel>" value="«"/>\n', attribute),
    ("settings.py", "DATABASES = {'default': {'USER': 'app', '<NAME>': «}}\n", repr),
    ("client.py", "client = connect(host, <name>=«, timeout=3)\n", repr),
    ("env.py", 'value = os.environ.get("<NAME>", «)\n', double),
    ("db.js", "const pool = new Pool({ user: 'app', <camel>: « });\n", single),
    ("db.ts", "const <camel>: string = «;\n", double),
    ("Db.java", "class Db {\n  private static final String <NAME> = «;\n}\n", double),
    ("db.go", "func open() {\n\t<camel> := «\n}\n", double),
    ("Db.cs", "var <camel> = @«;\n", lambda value: '"' + value.replace('"', '""') + '"'),
    ("db.php", "<?php\nreturn ['<name>' => «];\n", single),
    ("db.rs", "const <NAME>: &str = «;\n", double),
    ("urls.py", 'URL = "postgres://me@example.com:«@db.internal:5432/app"\n', lambda v: double(unspaced(v))[1:-1]),
    ("README.md", "Set it up:\n\n```yaml\n<name>: «\n```\n", scalar),
    ("arguments.task", "Log in as app with the password « and list the tables.", double),
    ("arguments.question", "Why is <name>=« refused?", unspaced),
]
# Written after the rules. Only the braces of C++ then needed a change.
UNSEEN_FORMATS = [
    ("App.kt", "val <camel>: String = «\n", lambda value: double(value).replace("$", "\\$")),
    ("App.swift", "let client = Client(user: name, <camel>: «)\n", double),
    ("config.exs", 'config :app, Repo,\n  username: "app",\n  <name>: «,\n  pool_size: 10\n', double),
    ("init.lua", "local options = { host = 'db', <name> = « }\n", single),
    ("db.pl", "my $<name> = «;\n", single),
    ("load.R", "con <- dbConnect(driver, <name> = «)\n", double),
    ("main.dart", "final String <camel> = «;\n", lambda value: single(value).replace("$", "\\$")),
    ("db.cpp", "const std::string <name>{«};\n", double),
    ("setup.ps1", "$env:<NAME> = «\n", doubled),
    ("app.service", '[Service]\nEnvironment="<NAME>=«"\n', lambda value: double(value)[1:-1]),
    ("application.conf", "db {\n  user = app\n  <name> = «\n}\n", double),
    ("hosts.ini", "[web]\nweb1 ansible_user=app ansible_<name>=« ansible_port=22\n", shlex.quote),
    ("ci.yml", "steps:\n  - run: |\n      helm install app --set db.<camel>=« --wait\n", shlex.quote),
    ("create.sh", "kubectl create secret generic db --from-literal=<name>=«\n", shlex.quote),
    ("start.sh", "java -Ddb.<name>=« -jar app.jar\n", shlex.quote),
    ("search.sh", "ldapsearch -x -D cn=admin -w « -b dc=example\n", shlex.quote),
    ("login.http", 'POST /login\nContent-Type: application/json\n\n{"<camel>": «}\n', double),
    ("soap.xml", '<auth:<camel> type="text">«</auth:<camel>>\n', escape),
    ("mssql.sql", "CREATE LOGIN app WITH PASSWORD = N«;\n", doubled),
]


@dataclass(frozen=True)
class Sample:
    path: str
    before: str
    written: str
    after: str

    @property
    def text(self):
        return self.before + self.written + self.after

    def is_masked_wholly(self):
        """Nothing but quotes is left of the value, and the text around it is unchanged."""
        quotes = r"""(?:\\?["'`]){0,3}"""
        hidden = f"{re.escape(self.before)}{quotes}{PLACEHOLDER.pattern}{quotes}{re.escape(self.after)}"
        return bool(re.fullmatch(hidden, mask(self.text, self.path)[0]))


def samples(formats, seed, each):
    chance = random.Random(seed)
    for path, template, quote in formats:
        for _ in range(each):
            name = chance.choice(NAMES)
            camel = re.sub("_(.)", lambda found: found[1].upper(), name)
            text = template.replace("<name>", name).replace("<NAME>", name.upper()).replace("<camel>", camel)
            before, after = text.split("«")
            yield Sample(path, before, quote(chance.choice(STYLES)(chance)), after)
