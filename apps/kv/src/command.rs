//! What each command does, to which keys. The wording of errors is that of Redis, which clients match on.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::resp::{Reply, integer};
use crate::shard::{Action, NOT_AN_INTEGER};

/// How to carry out a request.
pub(crate) enum Plan<'a> {
    Answer(Reply<'a>),
    /// An action on a key, with a value if it needs one.
    One(Action, &'a [u8], &'a [u8]),
    /// The sum of an action on every argument.
    Sum(Action),
    /// An array of every argument's value.
    GetEach,
    /// The sum of every shard's count.
    CountAll,
    Quit,
    /// A browser was made to send an HTTP request here. Its body must not run as commands.
    Refuse,
}

/// How much of an unknown command its error repeats.
const QUOTED: usize = 128;

pub(crate) fn plan<'a>(name: &[u8], arguments: impl ExactSizeIterator<Item = &'a [u8]>) -> Plan<'a> {
    try_plan(name, arguments).unwrap_or_else(|error| Plan::Answer(Reply::Error(error.into())))
}

fn try_plan<'a>(name: &[u8], mut arguments: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Plan<'a>, String> {
    let mut lower = [0; 8];
    let lower = lower.get_mut(..name.len()).unwrap_or_default();
    lower.iter_mut().zip(name).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    let (name_as_sent, name, count) = (name, &*lower, arguments.len());
    let mut next = || arguments.next().unwrap_or_default();
    let on_key = |key, action| Plan::One(action, key, b"");

    Ok(match (name, count) {
        (b"get", 1) => on_key(next(), Action::Get),
        (b"set", 2..) => {
            let (key, value) = (next(), next());
            Plan::One(Action::Set { ttl_ms: set_options(arguments)? }, key, value)
        }
        (b"incr", 1) => on_key(next(), Action::Add(1)),
        (b"decr", 1) => on_key(next(), Action::Add(-1)),
        (b"incrby", 2) => on_key(next(), Action::Add(number(next())?)),
        (b"decrby", 2) => {
            on_key(next(), Action::Add(number(next())?.checked_neg().ok_or("ERR decrement would overflow")?))
        }
        (b"expire", 2) => on_key(next(), Action::Expire { ttl_ms: milliseconds(next(), 1000, "expire", i64::MIN)? }),
        (b"expire", 3..) => {
            let option = excerpt(arguments.nth(2).unwrap_or_default(), usize::MAX);
            let len = option.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
            complain(&[b"ERR Unsupported option ", &option[..len]])
        }
        (b"ttl", 1) => on_key(next(), Action::Ttl),
        (b"del", 1..) => Plan::Sum(Action::Delete),
        (b"exists", 1..) => Plan::Sum(Action::Exists),
        (b"mget", 1..) => Plan::GetEach,
        (b"dbsize", 0) => Plan::CountAll,
        (b"ping", 0) => Plan::Answer(Reply::Status("PONG")),
        (b"ping" | b"echo", 1) => Plan::Answer(Reply::Bulk(next().into())),
        (b"quit", _) => Plan::Quit,
        (b"post" | b"host:", _) => Plan::Refuse,
        (
            b"get" | b"set" | b"incr" | b"decr" | b"incrby" | b"decrby" | b"expire" | b"ttl" | b"del" | b"exists"
            | b"mget" | b"dbsize" | b"ping" | b"echo",
            _,
        ) => return Err(format!("ERR wrong number of arguments for '{}' command", name.escape_ascii())),
        _ => {
            let mut quoted = Vec::new();
            while let (Some(word), room @ 1..) = (arguments.next(), QUOTED.saturating_sub(quoted.len())) {
                quoted.extend([b"'", excerpt(word, room), b"' "].concat());
            }
            let name = excerpt(name_as_sent, QUOTED);
            complain(&[b"ERR unknown command '", name, b"', with args beginning with: ", &quoted])
        }
    })
}

/// The start of `word`, which for Redis ends at a NUL.
fn excerpt(word: &[u8], most: usize) -> &[u8] {
    let word = &word[..word.len().min(most)];
    &word[..memchr::memchr(0, word).unwrap_or(word.len())]
}

/// An error that repeats the client's bytes, which must not be able to end the line.
fn complain(parts: &[&[u8]]) -> Plan<'static> {
    let line: Vec<_> =
        parts.concat().into_iter().map(|byte| if b"\r\n".contains(&byte) { b' ' } else { byte }).collect();
    Plan::Answer(Reply::Error(line.into()))
}

fn set_options<'a>(mut options: impl Iterator<Item = &'a [u8]>) -> Result<Option<i64>, String> {
    let mut expiry = None;
    while let Some(option) = options.next() {
        let unit = [(b"ex", 1000), (b"px", 1)].into_iter().find(|(name, _)| option.eq_ignore_ascii_case(*name));
        let unit = unit.map(|(_, unit)| unit).filter(|&unit| expiry.is_none_or(|(earlier, _)| earlier == unit));
        expiry = Some(unit.zip(options.next()).ok_or("ERR syntax error")?);
    }
    expiry.map(|(unit, amount)| milliseconds(amount, unit, "set", 1)).transpose()
}

fn number(text: &[u8]) -> Result<i64, &'static str> {
    integer(text).ok_or(NOT_AN_INTEGER)
}

/// Like Redis, refuses a time whose end would not fit in 64 bits of Unix milliseconds.
fn milliseconds(amount: &[u8], unit: i64, command: &str, least: i64) -> Result<i64, String> {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let fits = |&ms: &i64| ms >= least && (ms < i64::MAX / 2 || ms.checked_add(now()).is_some());
    number(amount)?
        .checked_mul(unit)
        .filter(fits)
        .ok_or_else(|| format!("ERR invalid expire time in '{command}' command"))
}
