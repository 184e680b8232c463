//! What is said to each app, and what it must answer.

use crate::client::{Client, ask_by_udp};
use crate::servers::Servers;
use crate::{Result, explain};

type Exchange = fn(&mut Servers) -> Result;

pub(crate) const EXCHANGES: [(&str, Exchange); 9] = [
    ("chat", chat),
    ("echo", echo),
    ("heartbeat", heartbeat),
    ("http", http),
    ("kv", kv),
    ("line", line),
    ("offload", offload),
    ("proxy", proxy),
    ("udp-echo", udp_echo),
];

fn chat(servers: &mut Servers) -> Result {
    let server = servers.start("chat-server", &["--workers", "2"])?;
    let enter = |name| -> Result<Client> {
        let mut member = Client::connect(name, server);
        member.expect("* welcome, guest...\n")?;
        member.ask(format!("/nick {name}\n"), format!("* you are now {name}\n"))?;
        member.ask("/join den\n", "* you are in den\n")?;
        Ok(member)
    };
    explain("Two members, each on a loop of its own, meet in a room.");
    let (mut ann, mut bob) = (enter("ann")?, enter("bob")?);
    ann.expect("* bob joined den\n")?;
    explain("A room is a channel group, so a line crosses to the other loop with no lock.");
    ann.send("hello, bob\n")?;
    bob.expect("ann: hello, bob\n")?;
    bob.ask("/quit\n", "* bye\n")?;
    bob.expect_fin()?;
    ann.expect("* bob left den\n")
}

fn echo(servers: &mut Servers) -> Result {
    let mut ann = Client::connect("ann", servers.start("echo-server", &[])?);
    explain("Bytes come back unchanged.");
    ann.ask("hello\n", "hello\n")?;
    explain("A client that has finished sending still gets what it is owed.");
    last_words(ann)
}

fn udp_echo(servers: &mut Servers) -> Result {
    let server = servers.start("udp-echo-server", &[])?;
    explain("One handler serves every peer, and each datagram goes back to its sender.");
    ask_by_udp("ann", server, "hello from ann", "hello from ann")?;
    ask_by_udp("bob", server, "hello from bob", "hello from bob")
}

fn heartbeat(servers: &mut Servers) -> Result {
    let mut ann = Client::connect("ann", servers.start("heartbeat-server", &["--interval", "500ms", "--misses", "2"])?);
    explain("Silence earns a ping.");
    ann.expect("PING\n")?;
    ann.send("PONG\n")?;
    explain("A client that stops answering is dropped.");
    ann.expect("PING\n")?;
    // How many more depends on how soon the PONG arrived.
    ann.take_while(|&first| first == b'P')?;
    ann.expect("BYE\n")?;
    ann.expect_fin()
}

fn http(servers: &mut Servers) -> Result {
    let get = |target: &str, fields: &str| format!("GET {target} HTTP/1.1\r\nHost: demo\r\n{fields}\r\n");
    let response = |client: &mut Client, status: &str, body: &str| {
        client.expect(format!("HTTP/1.1 {status}\r\n"))?;
        client.take_while(|&first| first != b'\r')?;
        client.expect(format!("\r\n{body}"))
    };
    let mut ann = Client::connect("ann", servers.start("http-server", &[])?);
    explain("Two requests at once. The first blocks a pool thread, and the responses keep their order.");
    ann.send(get("/slow?ms=300", "") + &get("/plaintext", ""))?;
    response(&mut ann, "200 OK", "slept 300\n")?;
    response(&mut ann, "200 OK", "Hello, World!")?;
    explain("The same connection swaps its pipeline for a WebSocket's, which sends a frame back.");
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n";
    ann.send(get("/ws", &format!("{upgrade}Sec-WebSocket-Key: ZWRkeWxpbmUncyBkZW1vIQ==\r\n")))?;
    response(&mut ann, "101 Switching Protocols", "")?;
    ann.ask(b"\x81\x85\0\0\0\0hello", b"\x81\x05hello")
}

fn kv(servers: &mut Servers) -> Result {
    let server = servers.start("kv-server", &["--workers", "4"])?;
    let (mut ann, mut bob) = (Client::connect("ann", server), Client::connect("bob", server));
    explain("Each key lives on one of four loops. Replies to a pipeline come in order all the same.");
    ann.ask("SET river Wye\r\nINCR visits\r\nINCR visits\r\n", "+OK\r\n:1\r\n:2\r\n")?;
    explain("A client on another loop sees the same keys.");
    bob.ask("MGET river visits nothing\r\n", "*3\r\n$3\r\nWye\r\n$1\r\n2\r\n$-1\r\n")?;
    explain("The codec also reads the arrays that Redis clients send.");
    bob.ask("*2\r\n$3\r\nDEL\r\n$5\r\nriver\r\n", ":1\r\n")
}

fn line(servers: &mut Servers) -> Result {
    let mut ann = Client::connect("ann", servers.start("line-server", &["--max-line", "16"])?);
    explain("The codec finds the lines, however they are cut into packets.");
    ann.ask("one\r\ntwo\nthr", "one\ntwo\n")?;
    ann.ask("ee\n", "three\n")?;
    explain("A line over the limit gets an error and a clean close.");
    ann.ask("this line is longer than that\n", "error: line too long\n")?;
    ann.expect_fin()
}

fn offload(servers: &mut Servers) -> Result {
    let server = servers.start("offload-server", &["--workers", "1"])?;
    let (mut ann, mut bob) = (Client::connect("ann", server), Client::connect("bob", server));
    explain("Two clients share one loop. One blocks a pool thread for a second, with a query behind that.");
    ann.ask("put river Wye\n", "ok\n")?;
    ann.send("sleep 1000\nget river\n")?;
    explain("The other is served from SQLite meanwhile.");
    bob.ask("get river\n", "Wye\n")?;
    explain("The first gets its replies in the order that it asked.");
    ann.expect("slept 1000\nWye\n")
}

fn proxy(servers: &mut Servers) -> Result {
    let upstream = servers.start("echo-server", &[])?.to_string();
    let mut ann = Client::connect("ann", servers.start("proxy-server", &["--upstream", &upstream])?);
    explain("The proxy dials the echo server for this client, and relays both ways.");
    ann.ask("hello\n", "hello\n")?;
    explain("A FIN is passed on behind the data, and the other direction stays open until its own.");
    last_words(ann)
}

fn last_words(mut client: Client) -> Result {
    client.send("goodbye\n")?;
    client.send_fin()?;
    client.expect("goodbye\n")?;
    client.expect_fin()
}
