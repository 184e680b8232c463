//! Several threads write numbered records to one connection, and its other end checks them.

use std::io::{BufReader, Read};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

pub const RECORD: usize = 32;

const READ_BUFFER: usize = 128 * 1024;

/// A record that has not arrived after this long is lost.
const STALL: Duration = Duration::from_secs(20);

/// Takes the connection that has been made to `listener`. For each order, `threads` threads share the
/// records and pass them to `write`. The answer is how many arrived, each in its writer's order.
pub fn obey(listener: &TcpListener, threads: u8, write: impl Fn(Vec<u8>) -> Result<()> + Sync) -> Result<()> {
    let (stream, _) = listener.accept()?;
    stream.set_read_timeout(Some(STALL))?;
    let mut stream = Some(BufReader::with_capacity(READ_BUFFER, stream));
    crate::obey(|count| {
        let (share, write) = (count / usize::from(threads), &write);
        thread::scope(|scope| {
            for writer in 0..threads {
                scope.spawn(move || (0..share).try_for_each(|number| write(record(writer, number).into())));
            }
            // A failure drops the connection, which frees the writers.
            let mut reader = stream.take().expect("a failure ends the program");
            let (mut next, mut arrived) = (vec![0; threads.into()], [0; RECORD]);
            for _ in 0..share * next.len() {
                reader.read_exact(&mut arrived)?;
                let writer = arrived[RECORD - 1] % threads;
                let number = &mut next[usize::from(writer)];
                ensure!(arrived == record(writer, *number), "expected record {number}, but got {arrived:?}");
                *number += 1;
            }
            stream = Some(reader);
            Ok(next.iter().sum())
        })
    })
}

fn record(writer: u8, number: usize) -> [u8; RECORD] {
    let mut record = [writer; RECORD];
    record[..size_of::<usize>()].copy_from_slice(&number.to_le_bytes());
    record
}
