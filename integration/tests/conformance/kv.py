"""Drives the kv-server on the given port with redis-py."""

import sys
import time

import redis

client = redis.Redis("127.0.0.1", int(sys.argv[1]), socket_timeout=10)
assert client.ping() and client.echo("é") == "é".encode()

blob = bytes(range(256)) * 4096
assert client.set(b"\0\r\n", blob) and client.get(b"\0\r\n") == blob
assert [client.incr("n"), client.incr("n", 41), client.decr("n", 2)] == [1, 42, 40]
assert client.mget("n", "none") == [b"40", None]
assert client.ttl("n") == -1 and client.expire("n", 1000) and 900 < client.ttl("n") <= 1000

pipeline = client.pipeline(transaction=False)
for key in range(1000):
    pipeline.set(key, key).get(key)
assert pipeline.execute() == [reply for key in range(1000) for reply in (True, b"%d" % key)]
assert client.delete(*range(1000)) == 1000 and client.dbsize() == 2

for mistake, complaint in [(("INCR", b"\0\r\n"), "not an integer"), (("NONESUCH",), "unknown command")]:
    try:
        client.execute_command(*mistake)
        sys.exit(f"{mistake} succeeded")
    except redis.ResponseError as error:
        assert complaint in str(error), error

assert client.set("brief", 1, px=20)
deadline = time.monotonic() + 10
while client.exists("brief"):
    assert time.monotonic() < deadline, "the key did not expire"
    time.sleep(0.005)
assert client.quit()
