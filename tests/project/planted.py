"""Made-up secrets, assembled at run time so that no scanner mistakes this repository for a leak."""

import base64
import random
import string

_chance = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_chance.choices(alphabet, k=length))


TOKEN = "ghp" + "_" + noise(36)
KEY_LINES = [noise(64) for _ in range(6)]
PRIVATE_KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA " + "PRIVATE KEY-----"])

# Each is a line with a place for the secret, and the secret.
LINES = [
    ('client = connect("{}")', TOKEN),
    ('api_key = "{}"', noise(32)),
    ('API_KEY: str = "{}"', noise(32, "0123456789abcdef")),
    ("'clientSecret' => '{}',", noise(24)),
    ('os.environ["DB_PASSWORD"] = "{}"', "Xk9$mQ2!vL7#"),
    ('SECRET_KEY = "{}"', "django-insecure-" + noise(50, string.ascii_lowercase + string.digits + "!@#^&*(-_=+)")),
    ('password = "{}"', "Summer2024!"),
    ('password: str = "{}"', "Autumn2024!"),
    ('os.environ.get("DB_PASSWORD", "{}")', "Winter2024!"),
    ("<password>{}</password>", "Welcome123"),
    ('"Server=db;User Id=app;Password={};Encrypt=true"', "Summer2031!"),
    ("CREATE USER app WITH PASSWORD '{}';", "Autumn2033!"),
    ("CREATE USER app IDENTIFIED BY '{}';", "Autumn2034!"),
    ('DB_PASS = "{}"', "Summer2038!"),
    ('DB_PASSWORD_PROD = "{}"', "Summer2039!"),
    ('source.setPassword("{}");', "Summer2040!"),
    ('password = "{}"', "john.doe1984"),
    ('process.env.API_KEY || "{}"', noise(32)),
    ('#define API_KEY "{}"', noise(32)),
    ('API_KEYS_PROD_EU = ["{}"]', noise(32)),
    ('"{{\\"apiKey\\": \\"{}\\"}}"', noise(32)),
    ('headers = {{"Authorization": "Bearer {}"}}', noise(40)),
    ('url = "postgres://app:{}@db.internal/main"', "plainword"),
    ('url = "mssql+pyodbc://app:{}@db/main"', "otherword7"),
    ('blob = "{}"', base64.b64encode(f"token: ghp_{noise(36)} end".encode()).decode()),
]

# These are literals only outside code.
SETTINGS = [
    ("jdbc:mysql://db/app?user=app&password={}&ssl=1", "Summer2035"),
    ("POSTGRES_PASSWORD={}", "hunter2pass"),
    ("db_password: {}", "Spring2024!"),
    ("password = {}", "Winter2032!"),
    ("PGPASSWORD={} psql", "Summer2036"),
    ("mysql --password={} app", "Summer2037"),
    ("ENV DB_PASSWORD {}", "Summer2041"),
    ("password: {}", "Summer.2042"),
    ("PGPASSWORD={} psql", "jane.roe1985"),
    ("password: {}", "blue.monkey77"),
    ("ENV API_KEY {}", noise(32)),
    ("  password: {}", noise(20)),
    ("export SERVICE_TOKEN={}", noise(40)),
    ("aws_secret_access_key = {}", noise(40)),
]
