use super::*;
use crate::testing::wait_until;
use crate::{Blocking, BlockingContext, BlockingHandler, ExecutorGroup, Shutdown};

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: h\r\n\r\n")
}

/// `/timer` and `/deferred` take a minute, which is longer than the read timeout.
fn answer<B: Bodies>(ctx: &mut Context<Script<B>>, request: &Request<'_>) {
    let response = Response::ok().body(request.path().to_owned());
    let write = |_: &mut Script<B>, ctx: &mut Context<Script<B>>, response: Result<Response<'static>>| {
        response.map(|response| ctx.write(response))
    };
    match request.path() {
        "/timer" => _ = ctx.schedule(60 * SECOND, move |script, ctx| write(script, ctx, Ok(response))),
        "/deferred" => {
            let token = ctx.defer(write);
            ctx.loop_context().schedule(60 * SECOND, move |_| token.complete(response));
        }
        _ => ctx.write(response),
    }
}

fn slow_channels() -> [EmbeddedChannel; 2] {
    let whole = Script::<Whole>(|ctx, request| answer(ctx, &request));
    let streaming = Script::<Streamed>(|ctx, part| {
        if let Part::Head(request) = part {
            answer(ctx, &request);
        }
    });
    [Pipeline::codec(Http::new()).handler(whole).erase(), Pipeline::codec(Http::streaming()).handler(streaming).erase()]
        .map(EmbeddedChannel::new)
}

#[test]
fn responses_refusals_and_fin_wait_behind_a_slow_response() {
    for slow in ["/timer", "/deferred"] {
        for (tail, answers) in [("", &[200, 200][..]), ("junk\r\n\r\n", &[200, 200, 400])] {
            for mut channel in slow_channels() {
                channel.send([&get(slow), GET, tail].concat());
                channel.close_input();
                channel.advance(59 * SECOND);
                assert_eq!(sent(&mut channel), "");
                channel.advance(SECOND);
                let text = sent(&mut channel);
                assert!(text.starts_with(&(ok(slow) + &ok("/"))) && channel.is_output_closed(), "{text}");
                assert_eq!(statuses(&text), answers);
            }
        }
    }
}

#[test]
fn a_draining_channel_finishes_its_response_and_says_that_it_is_the_last() {
    for mut channel in slow_channels() {
        channel.send(get("/timer") + GET);
        channel.embedded_loop().begin_shutdown(Shutdown { quiet_period: SECOND, timeout: 3600 * SECOND });
        channel.advance(60 * SECOND);
        assert_eq!(sent(&mut channel), "HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\n/timer");
        assert!(channel.is_output_closed());
    }
}

struct Pooled;

impl BlockingHandler for Pooled {
    type Protocol = Http;
    type State = ();

    fn read(&mut self, ctx: &mut BlockingContext<'_, '_, Self>, request: OwnedRequest) -> Result {
        if request.path == "/fail" { Err(Error::other("no")) } else { ctx.write(Response::ok().body(request.path)) }
    }
}

#[test]
fn a_blocking_handler_answers_in_order_and_so_do_its_errors() {
    let pool = ExecutorGroup::builder().threads(2).build().unwrap();
    for (tail, status) in [("junk\r\n\r\n", 400), ("GET /cut", 400), (&get("/fail"), 500)] {
        let mut channel = EmbeddedChannel::new(Pipeline::codec(Http::new()).handler(Blocking::new(&pool, Pooled)));
        channel.send([&get("/a"), &get("/b"), tail].concat());
        channel.close_input();
        wait_until("the channel closes", || channel.is_output_closed());
        let text = sent(&mut channel);
        assert!(text.starts_with(&(ok("/a") + &ok("/b"))), "{text}");
        assert_eq!(statuses(&text), [200, 200, status], "{tail:?}");
    }
}
