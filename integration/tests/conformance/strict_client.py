"""Drives http-server over one connection with h11, which raises at any breach of HTTP/1.1."""

import socket
import sys

import h11

sock = socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=60)
http = h11.Connection(h11.CLIENT)


def send(event):
    sock.sendall(http.send(event))


def receive():
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(sock.recv(65536))
    return event


def check(method, target, status, body, headers=(), upload=(), trailers=()):
    if http.our_state is h11.DONE:
        http.start_next_cycle()
    send(h11.Request(method=method, target=target, headers=[("Host", "h"), *headers]))
    if http.client_is_waiting_for_100_continue:
        assert receive().status_code == 100
    for data in upload:
        send(h11.Data(data=data))
    send(h11.EndOfMessage(headers=list(trailers)))
    response, received = receive(), b""
    while isinstance(event := receive(), h11.Data):
        received += event.data
    assert (response.status_code, received) == (status, body), (method, target, response, received[:99])
    assert http.trailing_data[0] == b"", (method, target)
    return dict(response.headers)


digits = b"0123456789" * 10_000
for target, body in [("/plaintext", b"Hello, World!"), ("/stream?bytes=99999", b"x" * 99999), ("/files/digits", digits)]:
    check("HEAD", target, 200, b"")
    fields = check("GET", target, 200, body)
check("GET", "/files/digits", 304, b"", [("If-None-Match", fields[b"etag"])])
check("GET", "/files/digits", 206, digits[3:], [("Range", "bytes=3-")])
check("GET", "http://h/slow?ms=1", 200, b"slept 1\n")
check("PUT", "/echo", 200, b"abc", [("Content-Length", "3"), ("Expect", "100-continue")], [b"abc"])
check("POST", "/echo", 200, b"abc", [("Transfer-Encoding", "chunked")], [b"a", b"bc"], [("Sum", "1")])
check("POST", "/missing", 404, b"404 Not Found\n", [("Content-Length", "3")], [b"abc"])
check("GET", "/plaintext", 417, b"417 Expectation Failed: the only expectation is 100-continue\n", [("Expect", "more")])
assert http.their_state is h11.MUST_CLOSE and isinstance(receive(), h11.ConnectionClosed)
print("done")
