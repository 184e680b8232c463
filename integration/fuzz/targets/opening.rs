//! What comes before a connection's pipeline: the PROXY header, and the choice by first bytes.

#![no_main]

use std::net::{IpAddr, SocketAddr};

use eddyline::codec::Raw;
use eddyline::layer::{FirstBytes, ProxyProtocol};
use eddyline::{Address, Binary, Context, Handler, Pipeline, Result};
use fuzz::Case;

const V2: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    let (header_limit, choice_limit, mark) = (case.limit(4096), case.limit(4096), case.byte());
    let (behind_proxy, has_fallback) = (case.byte() % 4 != 3, case.flag());
    let opening = case.pick(&[&b""[..], b"PROXY TCP4 ", b"PROXY TCP6 ", b"PROXY TCP4 1.2.3.4 5.6.7.8 ", V2]);
    // Most of version 2's sixteen bytes have few valid values.
    let fields = [case.pick(&[0x20, 0x21]), case.byte() & 0x33, 0, case.byte()];
    let fields = if opening == V2 && case.flag() { &fields[..] } else { &[] };
    case.wire.splice(..0, [opening, fields].concat());

    let output = case.either_way(|delivery| {
        let choice = FirstBytes::new(move |_, bytes| bytes.contains(&mark).then(|| echo("chosen")));
        let choice = if has_fallback { choice.otherwise(|_| echo("fallback")) } else { choice };
        let (pipeline, proxy) = (choice.max_length(choice_limit).pipeline(), ProxyProtocol::new());
        delivery.run(if behind_proxy { pipeline.over(proxy.max_length(header_limit)) } else { pipeline }, &case.wire)
    });

    let expected = || {
        let within_limit = &case.wire[..case.wire.len().min(header_limit)];
        let (len, ends) = if behind_proxy { v1(within_limit).or_else(|| v2(within_limit))? } else { (0, None) };
        let ([peer, local], rest) =
            (ends.map_or([Address::Unnamed, Address::Unnamed], |ends| ends.map(Address::from)), &case.wire[len..]);
        let is_chosen = rest.iter().take(choice_limit.max(1)).any(|&byte| byte == mark);
        let name = if is_chosen { "chosen" } else { has_fallback.then_some("fallback")? };
        Some([format!("{name} {peer} {local}\n").as_bytes(), rest].concat())
    };
    assert_eq!(output, expected().unwrap_or_default(), "for \"{}\"", case.wire.escape_ascii());
});

/// A header's length, and its source and destination.
type Header = (usize, Option<[SocketAddr; 2]>);

fn v1(bytes: &[u8]) -> Option<Header> {
    let len = bytes.iter().take(107).position(|&byte| byte == b'\n')? + 1;
    let line = bytes[..len].strip_prefix(b"PROXY ")?.strip_suffix(b"\r\n")?;
    let words: Vec<_> = line.split(|&byte| byte == b' ').map(String::from_utf8_lossy).collect();
    let end = |ip: usize| {
        let address =
            words[ip].parse().ok().filter(|ip: &IpAddr| words[0] == if ip.is_ipv4() { "TCP4" } else { "TCP6" });
        let port = words[ip + 2].parse().ok().filter(|port: &u16| port.to_string() == words[ip + 2]);
        address.zip(port).map(SocketAddr::from)
    };
    match words.len() {
        _ if words[0] == "UNKNOWN" => Some((len, None)),
        5 => Some((len, Some([end(1)?, end(2)?]))),
        _ => None,
    }
}

fn v2(bytes: &[u8]) -> Option<Header> {
    let &[command @ (0x20 | 0x21), kind, high, low, ref rest @ ..] = bytes.strip_prefix(V2)? else { return None };
    let body = rest.get(..u16::from_be_bytes([high, low]).into()).filter(|_| kind % 16 <= 2)?;
    let addresses = body.get(..*[0, 12, 36, 216].get(usize::from(kind / 16))?)?;
    let end = |index: usize| {
        let (ips, ports) = addresses.split_last_chunk::<4>()?;
        let ip = ips.chunks(ips.len() / 2).nth(index)?;
        let ip = <[u8; 4]>::try_from(ip).map(IpAddr::from).or(<[u8; 16]>::try_from(ip).map(IpAddr::from)).ok()?;
        Some(SocketAddr::new(ip, u16::from_be_bytes(ports.as_chunks().0[index])))
    };
    Some((16 + body.len(), end(0).zip(end(1)).filter(|_| command == 0x21).map(Into::into)))
}

/// Says its name and its addresses, and then what it hears.
struct Echo(&'static str);

fn echo(name: &'static str) -> Pipeline {
    Pipeline::codec(Raw).handler(Echo(name)).erase()
}

impl Handler for Echo {
    type Protocol = Binary;

    fn active(&mut self, ctx: &mut Context<Self>) -> Result {
        ctx.write(format!("{} {} {}\n", self.0, ctx.peer_addr(), ctx.local_addr()));
        Ok(())
    }

    fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
        ctx.write(bytes);
        Ok(())
    }
}
