import random
import shlex

import pytest

from patchcost.model import masking, secrets
from patchcost.model.secrets import MASK

# Each {} stands for a secret.
COMMANDS = [
    ["pgbench", "postgresql://app:{}@db:5432/shop"],
    ["pgbench", "postgresql://db/shop?user=app&password={}&sslmode=require"],
    ["redis-benchmark", "-u", "redis://:{}@cache"],
    ["redis-cli", "-u", "redis://{}@cache"],
    ["tool", "--dsn=app:{}@tcp(db:3306)/shop"],
    ["psql", "-p", "5432", "host=db password={} dbname=shop"],
    ["psql", "password = {} dbname=shop"],
    ["psql", "--dbname=host=db password={} dbname=shop"],
    ["tool", "Server=db;Uid=app;Pwd={};Database=shop"],
    ["curl", "-d", '{"user": "app", "password": "{}"}', "http://web/"],
    ["psql", "-c", "ALTER USER app WITH PASSWORD '{}'"],
    ["sqlplus", "-s", "app/{}@db"],
    ["openssl", "enc", "-pass", "pass:{}"],
]
# In these the secret may hold any character.
ANY_SECRET = [
    ["tool", "--password", "{}", "--rows", "5"],
    ["tool", "--password={}", "--rows=5"],
    ["tool", "-password", "{}"],
    ["tool", "--token", "{}"],
    ["tool", "--api-key={}"],
    ["tool", "--pass={}"],
    ["java", "-Ddb.password={}", "Main"],
    ["sysbench", "--mysql-password={}", "--mysql-port=3306", "run"],
    ["taskset", "-c", "0", "/usr/bin/redis-benchmark", "-p", "6379", "-a", "{}", "-n", "10"],
    ["redis-cli", "-h", "mysql", "AUTH", "{}"],
    ["redis-server", "--requirepass", "{}"],
    ["memtier_benchmark", "--authenticate={}"],
    ["mysql", "-uroot", "-p{}", "-P3306", "shop"],
    ["C:\\bin\\mysqlslap.exe", "-p{}"],
    ["find", ".", "-exec", "mysql", "-p{}", ";"],
    ["mongosh", "-u", "app", "-p", "{}"],
    ["sshpass", "-p", "{}", "ssh", "-p", "22", "db"],
    ["ab", "-A", "app:{}", "-n", "10", "http://web/"],
    ["ab", "-C", "session={}", "http://web/"],
    ["curl", "-u", "app:{}", "http://web/"],
    ["curl", "-sSu", "app:{}", "http://web/"],
    ["curl", "-uapp:{}", "http://web/"],
    ["curl", "--user=app:{}", "http://web/"],
    ["wrk", "-H", "Authorization: Bearer {}", "http://web/"],
    ["curl", "-HX-Api-Key: {}", "http://web/"],
    ["wget", "--header=Cookie: {}", "http://web/"],
    ["env", "LC_ALL=C", "PGPASSWORD={}", "pgbench", "-c", "8"],
    ["docker", "run", "-e", "MYSQL_PWD={}", "image"],
    ["patchcost", "ab", "--variant", "env:AWS_SECRET_ACCESS_KEY={}"],
]
INNOCENT = [
    "psql -p 5432 -h db -U app -a shop",
    "redis-cli -p 6379 ping; ls -a folder",
    "mkdir -p a/b && cp -a a b && ls -A b",
    "mysql -p shop -P 3306",
    "find /var/lib/mysql -print; cp -r /etc/mysql -pv .",
    "sudo -u mysql mkdir -pv data",
    "curl -u app http://web:8080/users/a@b.example?key=5",
    "git clone ssh://git@host:22/repo",
    "tool --password-file pw.txt --max-tokens 5 --no-password shop --key 2 --auth=trust",
    "ffmpeg -pass 1 --pass=2 --two-pass file",
    "env PWD=/tmp OLDPWD=/ PGPASSFILE=/etc/pass TOKENIZERS_PARALLELISM=1 BYPASS=1 make",
    'PGPASSWORD=$PW psql && redis-cli -a "$PW" ping && TOKEN="$(cat token)" tool',
    "wrk -H 'Accept: text/html' http://[::1]:80/",
    "It's the machine's fault: unexpected token: x. Wrong password for \"app",
]


def filled(command, secret):
    return [word.replace("{}", secret) for word in command]


@pytest.mark.parametrize("command", COMMANDS + ANY_SECRET, ids=" ".join)
def test_only_the_secret_is_masked_however_deep_it_is_quoted(command):
    words, expected = filled(command, "hunter2"), filled(command, MASK)
    for _ in range(3):
        assert secrets.masked_words(words) == tuple(expected)
        assert secrets.masked_words(expected) == tuple(expected)
        words, expected = (["sh", "-c", f"cd x && {shlex.join(w)} | wc"] for w in (words, expected))


def test_commands_that_differ_only_in_a_secret_come_out_equal():
    chance = random.Random(1)
    for command in ANY_SECRET * 20:
        secret = "s" + "".join(chance.choices("ab1 '\"\\$;&|@:/=#é", k=8)) + "z"
        line = shlex.join(filled(command, secret))
        expected = shlex.join(filled(command, MASK))
        assert secrets.masked(line) == expected
        assert secrets.masked_words(["sh", "-c", line]) == ("sh", "-c", expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PGPASSWORD='a b' pgbench -c 8", "PGPASSWORD={} pgbench -c 8"),
        ("ssh db 'PGPASSWORD=a pgbench -c 8'", "ssh db 'PGPASSWORD={} pgbench -c 8'"),
        ("psql \"host=db password='a \\' b;c'\"", "psql 'host=db password={}'"),
        ("psql 'postgres://app:p@s/s@db/shop'", "psql postgres://app:{}@db/shop"),
        ("redis-cli \\\n  -a hunter2 ping", "redis-cli \\\n  -a {} ping"),
        ("> Authorization: Basic YTpi\n> Host: web", "> Authorization: Basic {}\n> Host: web"),
        ("wrap:env API_TOKEN=a nice", "wrap:env API_TOKEN={} nice"),
    ],
)
def test_scripts_and_messages_as_people_write_them(text, expected):
    assert secrets.masked(text) == expected.replace("{}", MASK)


@pytest.mark.parametrize("text", INNOCENT)
def test_what_is_no_secret_stays_as_it_was_written(text):
    assert secrets.masked(text) == text


def test_a_secret_that_a_command_repeats_in_its_output_is_masked():
    printed = "no luck with hunter2 or swordfish"
    known = secrets.found_in(["redis-cli", "-a", "hunter2"], {"TOKEN": "swordfish"})
    assert secrets.masked_output(printed, known) == f"no luck with {MASK} or {MASK}"


def test_a_test_that_is_named_like_a_secret_keeps_the_facts_that_define_it():
    facts = {"workload.token": "1a2b3c", "command.reset-password": "wrk http://web/"}
    assert masking.masked_values(facts | {"db_password": "x"}) == facts | {"db_password": MASK}
