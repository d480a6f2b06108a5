"""A literal that a telling name or a program's flag holds is masked, and no identifier is."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemini_wrapper.project.secret_search import StringSet
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.secrets import KnownSecrets, mask, unmask
from tests.project.password_corpus import FORMATS, samples
from tests.project.planted import noise

# Each secret stands between « and ».
HELD = [
    ("app.properties", "password=«Autumn_2031»"),
    ("app.properties", "db.password : «two words»\r\nnext=1"),
    ("app.properties", "db.password=«one\\\n  two»\nnext=1"),
    ("app.properties", "db.password=${DB_PASSWORD:«sunshine»}"),
    ("app.properties before", "# db.password=«sunshine»"),
    ("app.properties", "url=jdbc:mysql://db/app?user=app&password=«sunshine»&ssl=1"),
    ("app.properties", "url=jdbc:sqlserver://db;user=sa;password=«sun shine»;encrypt=true"),
    ("app.properties", "url=jdbc:oracle:thin:scott/«tiger»@db:1521/app"),
    ("app.properties", 'jaas=PlainLoginModule required username="app" password="«sunshine»";'),
    ("php.ini", 'mysqli.default_pw = "«sunshine»" ; Local.'),
    ("a.yml", "password: «k4$Tw&9x!b»"),
    ("a.yml", "password: «123456»"),
    ("a.yml", "POSTGRES_PASSWORD: «password»"),
    ("a.yml", "password: &shared «sunshine»"),
    ("a.yml", "password:\n  «sunshine»\nuser: app"),
    ("a.yml", "password: >\n  «sun\n  shine»\nuser: app"),
    ("a.yml", "db: {user: app, password: «sunshine», port: 1}"),
    ("a.yml", "- value: «sunshine»\n  name: DB_PASSWORD"),
    ("a.yml", "- {name: DB_PASSWORD, value: «sunshine»}"),
    ("a.yml", "environment:\n  - MYSQL_ROOT_PASSWORD=«sun$$hine»\n  - A=${DB_PASSWORD:-«moon»}"),
    ("a.yml", "command: redis-server --requirepass «sunshine»"),
    ("a.yml", 'command: ["redis-server", "--requirepass", "«sunshine»"]'),
    ("a.yml", 'test: ["CMD", "mysqladmin", "ping", "-p«sunshine»"]'),
    ("a.yml", 'test: ["CMD", "redis-cli", "-a", "«sunshine»", "ping"]'),
    ("a.yml", "passwords:\n  - «sunshine»\n  - '«moon»'\nFIRST_SUPERUSER_PASSWORD: «a»\nDB_PASSWORD_EU: «b»"),
    ("a.properties", "ldap.credentials=«sunshine»\npassword=«$ecret»"),
    ("a.py", 'password = ("«sun»"\n  "«shine»")\nadd_argument("--password", default="«moon»")'),
    ("a.py", 'DB_PASSWORD = "«SUPER_SECRET»"\npassword = «123456»'),
    ("a.sql", "create user a identified by «sunshine»;\nSET PASSWORD FOR 'a'@'b' = '«moon»';"),
    ("a.sh", 'echo «sunshine» | docker login -u a --password-stdin\ncurl -H "X-Api-Key: «moon»" host'),
    ("a.sh", "aws configure set aws_secret_access_key «sunshine»"),
    ("redis.conf", "user a on >«sunshine» ~*\nsentinel auth-pass main «moon»\n# requirepass «old»\n# Password rules"),
    ("a.xml", '<Password Value="«sunshine»"/><param name="password" value="«moon»"></param>'),
    (
        "a.ipynb",
        "--- cell 1 (markdown) ---\npassword: «sunshine»\n--- cell 2 (code) ---\n%env PASSWORD=«moon»\npassword=a1",
    ),
    ("a.yml.j2", "token: «sunshine»"),
    ("a.toml", "password = '«sun\\»'"),
    ("Dockerfile", "ENV DB_PASSWORD «sunshine»\nARG API_TOKEN=«moon»"),
    ("Dockerfile", "RUN echo 'root:«sunshine»' | chpasswd"),
    ("Makefile", "DB_PASSWORD ?= «sunshine»"),
    ("run", "#!/bin/sh\nPGPASSWORD=«sunshine» psql"),
    ("a.sh", "docker run -e DB_PASSWORD=«sunshine» -p 80:80 app"),
    ("a.sh", "mysql -h db \\\n  -u root \\\n  -p«sunshine» app"),
    ("a.sh", "htpasswd -nb admin «sunshine»"),
    ("a.sh", "keytool -storepass «changeit» -list"),
    ("a.sh", "openssl pkcs12 -passin pass:«sunshine» -in a"),
    ("a.sh", "git clone https://me@example.com:«a/b#c?d@e»@example.com/a.git"),
    ("a.bat", "set DB_PASSWORD=«sunshine»"),
    ("a.ps1", '$password = ConvertTo-SecureString "«sunshine»" -AsPlainText'),
    ("netrc.txt", "machine example.com login me password «sunshine»"),
    ("netrc", "machine example.com\n  login me\n  password «sunshine»"),
    ("a.xml", '<add key="SmtpPassword" value="«sunshine»" />'),
    ("a.xml", '<add value="«sunshine»" key="SmtpPassword" />'),
    ("a.xml", '<entry key="db.password">«sunshine»</entry>'),
    ("a.xml", "<name>db.password</name>\n<value>«sunshine»</value>"),
    ("a.xml", "<password><![CDATA[«a<b»]]></password>"),
    ("a.plist", "<key>Password</key>\n<string>«sunshine»</string>"),
    ("web.config", '<add connectionString="Data Source=db;User ID=sa;Password=«sunshine»" />'),
    ("a.py", "DB = {'PASSWORD': '«Red_Heron_12»'}"),
    ("a.py", 'if password == "«sunshine»": pass'),
    ("a.py", 'connect("host=db user=app password=«sunshine»")'),
    ("a.py", 'run("mysql -u root -p«sunshine» app")'),
    ("a.py", 'run(["sshpass", "-p", "«sunshine»", "ssh"])'),
    ("a.py", 'smtp.login("me@example.com", "«sunshine»")'),
    ("a.py", 'get(url, auth=("me", "«sunshine»"))'),
    ("a.py", 'PASSWORD = os.getenv("PW", "«sunshine»")'),
    ("a.py", 'CONFIG = """\ndb:\n  password: «k4$Tw&9x!b»\n"""'),
    ("a.py", "# The password is «Summer2024!»"),
    ("a.py", 'db_password: str = Field(default="«Autumn_2031»")\npassword: SecretStr = pydantic.Field("«sun»")'),
    ("a.py", 'password: SecretStr = Field(\n  title="A (b",\n  default=SecretStr("«sun»"),\n)'),
    ("a.py", 'password: Annotated[str, Field(min_length=1)] = "«sun»"\nsecret = Column(String(9), default="«moon»")'),
    ("a.py", 'option("-p", "--password", type=str, help="Yours (or ours).", default="«sun»")'),
    ("a.py", 'user, password = "a", "«Red_Heron_12»"\npassword, port = "«sun»", 1'),
    ("a.py", 'self.a, self.password, b = (\n  f(1, 2),\n  "«sun»",\n  "c,d",\n)'),
    ("a.go", 'user, password := "a", "«sun»" // Local.'),
    ("a.js", 'const [user, password] = ["a", "«sun»"];\nvar a, secret = "«moon»", b = "c";'),
    ("a.js", 'a = {pass: "«Summer2024!»", fail: "red"}; b = {password: "«#sun-shine»", secret: "«sun#shine»"}'),
    ("a.csv", 'user,password,note\r\nbob,«sun»,a\r\n"a,b","«m,""n»",c\r\nann,,d\r\neve'),
    ("a.tsv", "Name\tAPI key\tPassword hint\nbob, jr\t«sun»\tpet"),
    ("a.csv", "user;Password\nbob;«sun,shine»"),
    ("a.js", 'password␀=␀"«sun»"'),
    ("a.py", 'def f(\n  user, password="«sun»", *rest\n): config("DB_PASSWORD", cast=str, default="«moon»")'),
    ("a.yml", "password: «my#password»\npass: «green»"),
    (".env-example", "DB_PASSWORD=«two words»"),
    ("tests", 'A=b\0DB_PASSWORD=«Autumn_2031»\0password:\0"«sun»"'),
    ("a.ipynb", 'password = "«sunshine»"'),
    ("a.js", 'const password = process.env.PW || "«sunshine»";'),
    ("a.js", "mail({ auth: { pass: `«sunshine»` } })"),
    ("a.rb", "connect(:password => '«sunshine»')"),
    ("a.php", "define('DB_PASSWORD', '«sunshine»');"),
    ("a.c", '#define WIFI_PASS "«sunshine»"\nchar password[] = "«moon»";'),
    ("a.go", 'var password string = "«sunshine»"\nsql.Open("mysql", "app:«moon»@tcp(db)/app")'),
    ("A.cs", 'public string Password { get; set; } = "«sunshine»";'),
    ("A.java", 'DriverManager.getConnection(url, "app", "«sunshine»");'),
    ("build.gradle", 'storePassword "«sunshine»"'),
    ("messages_de.properties", "mail.password=«Summer2024!»"),
    ("arguments.task", "The password is «hunter2». Use password: «k4$Tw&9x!b» next."),
    ("arguments.task", "Run mysql -u root -p«sunshine» and look."),
    ("README.md", "Set `DB_PASSWORD=«sunshine»` first.\n\n- **Password:** «Summer2024!»\n- Password: `«moonlight»`"),
    ("prompt", 'Set password = "«sunshine»" and password=«Autumn_2031»'),
]
HARMLESS = [
    ("a.py", '__all__ = ["RSAPrivateKey", "Ed25519PrivateKey", "X448PublicKey", "Secp256k1Key", "OAuth2Token"]'),
    ("a.py", "password = args.arg1\nconnect(\n    password=hunter2pass\n)\nsecret_key = k8sV1Api2"),
    ("a.py", 'env["PGPASSWORD"] = str(passwd)\nkey = Ed25519PrivateKey\npassword=row[1]\ntoken=a1+b2*c3'),
    ("a.py", 'password = input("Password: ") + str("x")\ngetpass("Secret: ")'),
    ("a.py", 'query = "password=\'" + password + "\'"\nurl = "?password=" + quote(a) + "&b=1"'),
    ("a.py", 'if not password:\n    """Nothing."""\nlog(f"password={password}")'),
    ("a.py", 'PASSWORD_HASHER = "argon"\npassword_field = "pw"\nPASSWORD_MIN_LENGTH = "8"\npassword = ""'),
    ("a.py", 'token = "("\nbypass = "cache"\nACCESS_TOKEN = "access_token"\nsecret = "DB_PASSWORD"'),
    ("a.py", 'def f(password: str, mode="a"): ...\ndef g(password: str = None, mode="a"): ...'),
    ("a.py", 'def f():\n    """Do.\n\n    password: The password to use.\n    >>> f(password=given)\n    """'),
    ("a.py", 'run(["mysql", "-p", name])\nrun(["sshpass", "-p", secret, "ssh"])\nrun(f"mysql -p{password}")'),
    ("a.ts", 'type = shown ? "password" : "text";\nlet password: Base64String = user1.pw2!;'),
    ("a.ts", 'if (typeof password === "string") t = { password: "Password", confirmPassword: "Confirm password" };'),
    ("a.js", 'a = {pass:"green",fail:"red"}; b = {fail: "cross", pass: "tick"}'),
    ("a.json", '{"pass":"PASSED"}'),
    ("a.js", 'a = {password:"#login-password", pw:"input[type=password]", passwd: ".password-input"}'),
    ("routes.rb", 'get "password" => "users#password"\npost "account/password" => "users#update"'),
    ("a.ts", 'type A = { apiKey: "a" | "b" }; type Secret = "a" | null'),
    ("a.py", 'user, password = "a", ask()\npassword = CharField("Yours", max_length=9)\nb = f(default="c")'),
    ("a.csv", "test,pass,token\na,PASSED,the\nb,12,cat"),
    ("nginx.conf", "proxy_pass backend;\nfastcgi_pass php:9000;"),
    ("ci.yml", "run: |\n  password = args.arg1\n  login({\n    token: process.env.TOKEN,\n  })"),
    ("a.vue", '<Login :password="form.secret" v-model:password="typed" />'),
    ("a.php", "$rules = ['password' => 'required|min:8']; $a = ['password' => \"$password\"];"),
    ("a.go", 'Password string `json:"password"`\nSecret []byte `yaml:"secret"`'),
    ("a.sql", "UPDATE users SET password = new_hash2 WHERE id = 1;"),
    ("a.tf", 'password = var.db_password\nsecret = "${random_password.a.result}"'),
    ("a.yml", "password: ${DB_PASSWORD}\nsecret: '{{ vault_x }}'\ntoken: ${{ secrets.TOKEN }}\napi_key: !secret key"),
    ("a.yml", "password:\n  type: string\nsecret:\n  secretName: tls\nuse_password: true\npass: *shared\npwd:\nb: 1"),
    ("a.yml", "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password"),
    ("a.yml", "permissions:\n  id-token: write\nsecrets: inherit\npassword_file: /run/secrets/db"),
    ("a.sh", 'PASSWORD=$1\nPASS="$(cat a)"\nmysql -p"$PW" app\nmysql -u root -p app\nmkdir -p a\nTOKEN=`cat a`'),
    ("a.sh", 'read -p "Password: " pw\ndocker login --password-stdin host\ndocker run --name mysql -p3306:3306 db'),
    ("a.sh", "curl http://localhost:8080/@me https://example.com:443/a?mail=me@example.com"),
    ("a.html", '<label for="password">Password</label><input type="password" name="password" value="">'),
    ("locales/de.json", '{"password": "Geheimwort", "newPassword": "Neues Geheimwort"}'),
    ("messages_fi.properties", "login.password=Salasana"),
    ("package.json", '{"dependencies": {"generate-password": "^1.7.1", "client-secret": "1.0.0"}}'),
    ("README.md", "Use --password to set it. The password is stored.\n\n```python\npassword=given\n```"),
    ("arguments.task", "Why does password = args.arg1 fail, and connect(password=given)?"),
]


@pytest.mark.parametrize(("origin", "marked"), HELD)
def test_a_held_literal_is_masked_once_and_goes_back(origin, marked):
    text = re.sub("[«»]", "", marked) + "\n"
    masked, _ = mask(text, origin)
    expected = re.sub("(?s)«(.*?)»", lambda found: "«»" + "\n" * found[1].count("\n"), marked) + "\n"

    assert PLACEHOLDER.sub("«»", masked) == expected
    assert mask(masked, origin) == mask(masked, "prompt") == (masked, ())
    assert unmask(masked, masked, text) == text


@pytest.mark.parametrize(("origin", "text"), HARMLESS)
def test_code_references_and_labels_are_left_alone_in_their_file_and_in_a_prompt(origin, text):
    assert mask(f"{text}\n", origin)[0] == f"{text}\n"
    assert mask(f"{text}\n", "prompt")[0] == f"{text}\n"


def test_generated_passwords_are_masked_wholly_and_go_back():
    corpus = list(samples(FORMATS, seed=0, each=20))
    assert sum(each.is_masked_wholly() for each in corpus) >= 0.99 * len(corpus)
    for each in corpus:
        masked, _ = mask(each.text, each.path)
        assert unmask(masked, masked, each.text) == each.text


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("sunshine", 'sunshine = f("sunshine")'),
        ("Ed25519PrivateKey", 'Ed25519PrivateKey = f("Ed25519PrivateKey")'),
        ("Autumn_2031", 'Autumn_2031 = f("«»")'),
        ("k4$Tw&9x!b", '«» = f("«»")'),
    ],
)
def test_a_value_spreads_only_where_it_cannot_be_a_name(value, expected):
    known = KnownSecrets(mask(f"password: {value}\n", "a.yml")[1])
    assert PLACEHOLDER.sub("«»", known.mask(f'{value} = f("{value}")')) == expected


@given(st.sets(st.text("ab", min_size=1, max_size=12), min_size=15, max_size=40), st.text("ab", max_size=60))
def test_the_index_finds_what_a_plain_search_finds(strings, text):
    expected = {(at, at + len(each)) for each in strings for at in range(len(text)) if text.startswith(each, at)}
    assert sorted(StringSet(map(str.encode, strings)).find_all(text.encode())) == sorted(expected)


@pytest.mark.parametrize("length", [7, 11, 15, 19, 40])
def test_the_index_finds_strings_of_any_length_at_any_offset(length):
    strings = [noise(length).encode() for _ in range(400)]
    expected = [(at * (length + 2), at * (length + 2) + length) for at in range(len(strings))]
    assert StringSet([b"?", *strings]).find_all(b"  ".join(strings)) == expected


@pytest.mark.parametrize("joint", ["\n", ";"])
def test_many_secrets_in_one_file_get_their_own_placeholders_and_go_back(joint):
    text = "".join(f'api_key = "{noise(32)}"{joint}' for _ in range(300))
    masked, found = mask(text, "a.py")
    assert len({each.placeholder for each in found}) == 300 and unmask(masked, masked, text) == text


@pytest.mark.parametrize(
    "piece", ["password=", 'password:"', "a://b:", "mysql -p ", "<password>", "password ", "'\\", "token=`"]
)
@pytest.mark.parametrize("origin", ["a.js", "a.yml", "a.sh", "a.ini", "a.md"])
def test_a_long_line_of_beginnings_hides_no_password(piece, origin):
    assert "a1b2c3!" not in mask(piece * 300 + '\npassword="a1b2c3!"\n', origin)[0]
