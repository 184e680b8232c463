//! Async code beside the loops. The toolkit has no runtime; tokens and handles work with any.
//!
//! `shout TEXT` awaits a tokio task through a token. `count N` has a task stream N lines through a
//! handle, as fast as the client takes them.

use std::time::Duration;

use eddyline::codec::{Lines, Utf8};
use eddyline::{Context, Error, Handler, Pipeline, Result, Server, ServerBootstrap, Text};
use tokio::runtime::{Handle, Runtime};

struct Bridge(Handle);

impl Handler for Bridge {
    type Protocol = Text;

    fn read(&mut self, ctx: &mut Context<Self>, line: &str) -> Result {
        // Until the token completes, later lines wait, and so does a close after the client's FIN.
        let token = ctx.defer(|_, ctx, reply: Result<String>| {
            ctx.write(reply?);
            Ok(())
        });
        match line.split_once(' ') {
            Some(("shout", text)) => {
                let text = text.to_uppercase();
                self.0.spawn(async move {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                    token.complete(text);
                });
            }
            Some(("count", count)) => {
                let (count, handle) = (count.parse::<u64>().map_err(Error::other)?, ctx.handle());
                let stream = async move {
                    for number in 1..=count {
                        handle.write_async(number.to_string()).await?;
                    }
                    Ok("done".to_owned())
                };
                self.0.spawn(async { token.finish(stream.await) });
            }
            _ => token.complete("try: shout TEXT, or count N".to_owned()),
        }
        Ok(())
    }
}

fn serve(runtime: &Runtime, address: &str) -> Result<Server> {
    let runtime = runtime.handle().clone();
    ServerBootstrap::new()
        .bind(address, move |_| Pipeline::codec(Lines::new()).stage(Utf8).handler(Bridge(runtime.clone())))
}

fn main() -> Result {
    let runtime = Runtime::new()?;
    let server = serve(&runtime, "127.0.0.1:7020")?;
    println!("listening on {}", server.local_addr());
    server.run_until_signal().map(drop)
}

#[test]
fn a_task_answers_through_the_token_and_another_streams_through_the_handle() -> Result {
    use std::io::{Read, Write};

    let runtime = Runtime::new()?;
    let server = serve(&runtime, "127.0.0.1:0")?;
    let mut client = eddyline::testing::connect(server.local_addr().to_string());
    client.write_all(b"shout hi\ncount 200000\nshout bye\n")?;
    client.shutdown(std::net::Shutdown::Write)?;
    let mut replies = String::new();
    client.read_to_string(&mut replies)?;
    let numbers: String = (1..=200_000).map(|number| format!("{number}\n")).collect();
    assert!(replies == format!("HI\n{numbers}done\nBYE\n"));
    Ok(())
}
