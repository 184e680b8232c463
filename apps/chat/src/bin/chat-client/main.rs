//! A terminal client: the main thread reads what is typed, and a loop keeps the connection up.

mod session;

use std::io::{BufRead, IsTerminal, Write, stdin, stdout};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use clap::Parser;
use eddyline::{Error, Result, cli};
use rustyline::error::ReadlineError;
use rustyline::{DefaultEditor, ExternalPrinter};
use session::Session;

/// Lines that may wait for the screen. Past that the connection is not read.
const SCREEN_BACKLOG: usize = 1024;

/// Talks to a chat server, and reconnects under the same name and in the same room. In a pipe it sends
/// its input, prints what arrives until then, and exits.
#[derive(Parser)]
#[command(name = "chat-client", version)]
struct Args {
    /// The server
    #[arg(value_name = "HOST:PORT", env = "EDDYLINE_SERVER", default_value = "127.0.0.1:7011", value_parser = cli::address)]
    server: String,

    /// The name to take
    #[arg(long, value_name = "NAME")]
    nick: Option<String>,

    /// The room to join
    #[arg(long, value_name = "ROOM")]
    room: Option<String>,
}

fn main() -> ExitCode {
    cli::main(|Args { server, nick, room }| {
        let (screen, lines) = mpsc::sync_channel::<String>(SCREEN_BACKLOG);
        let session = Session::start(server, nick, room, screen)?;
        if !(stdin().is_terminal() && stdout().is_terminal()) {
            let printer = thread::spawn(move || lines.iter().try_for_each(|line| writeln!(stdout(), "{line}")));
            let sent = send_piped(&session);
            session.finish();
            let _ = printer.join();
            return sent;
        }
        // The editor prints arriving lines above the one that is being typed.
        let mut editor = DefaultEditor::new().map_err(Error::other)?;
        let mut printer = editor.create_external_printer().map_err(Error::other)?;
        let printer = thread::spawn(move || lines.iter().try_for_each(|line| printer.print(line + "\n")));
        let typed = send_typed(&session, &mut editor);
        session.finish();
        let _ = printer.join();
        typed
    })
}

fn send_piped(session: &Session) -> Result {
    for line in stdin().lock().split(b'\n') {
        let line = line?;
        if is_quit(&line) {
            break;
        }
        session.send_when_connected(line)?;
    }
    // Even with no input, the server's greeting is worth waiting for.
    session.send_when_connected(Vec::new())
}

fn send_typed(session: &Session, editor: &mut DefaultEditor) -> Result {
    loop {
        match editor.readline("> ") {
            Ok(line) if is_quit(line.as_bytes()) => return Ok(()),
            Ok(text) => {
                editor.add_history_entry(&text).map_err(Error::other)?;
                // A paste can hold several lines.
                if text.lines().try_for_each(|line| session.send(line.into())).is_err() {
                    println!("* not sent: there is no connection; the up arrow brings the line back");
                }
            }
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(()),
            Err(error) => return Err(Error::other(error)),
        }
    }
}

fn is_quit(line: &[u8]) -> bool {
    line.trim_ascii().eq_ignore_ascii_case(b"/quit")
}
