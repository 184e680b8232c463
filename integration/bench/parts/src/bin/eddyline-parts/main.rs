//! Eddyline's interfaces, one at a time, used the plain way on one loop.

mod connections;
mod echo;
mod elsewhere;
mod lateness;
mod tasks;
mod timers;

use anyhow::Result;
use bench_parts::twin::Twin;
use bench_parts::{FIXED_LENGTH, POOL_THREADS};
use clap::Parser;
use eddyline::codec::{Delimited, FixedLength, LengthPrefixed, Lines, Utf8};
use eddyline::layer::{FirstBytes, Logging, ProxyProtocol, RateLimit};
use eddyline::{Blocking, ChannelOptions, EventLoopGroup, ExecutorGroup, Pipeline, ServerBootstrap, Transport};

use echo::{AsBytes, AsBytesMut, AsStr, AsString, AsVec, Echo, NotEmpty};
use elsewhere::{BlockingEcho, InOrder, Place};

/// Bytes per second, far beyond what one connection carries.
const UNREACHED_RATE: u64 = 1 << 40;

#[derive(Parser)]
enum Part {
    #[command(flatten)]
    Twin(Twin),
    Slice,
    BytesMut,
    Str,
    OneStage,
    FiveStages,
    Logging,
    RateLimit,
    FirstBytes,
    Lateness {
        #[arg(value_parser = lateness::transport)]
        transport: Transport,
        #[arg(long)]
        busy_wait: bool,
    },
}

fn main() -> Result<()> {
    let lines = || Pipeline::codec(Lines::new());
    match Part::parse() {
        Part::Slice => serve(move || lines().handler(Echo)),
        Part::Twin(Twin::Vec) => serve(move || lines().handler(AsVec)),
        Part::Twin(Twin::Bytes) => serve(move || lines().handler(AsBytes)),
        Part::BytesMut => serve(move || lines().handler(AsBytesMut)),
        Part::Str => serve(move || lines().stage(Utf8).handler(AsStr)),
        Part::Twin(Twin::String) => serve(move || lines().stage(Utf8).handler(AsString)),
        Part::OneStage => serve(move || lines().stage(NotEmpty).handler(Echo)),
        Part::FiveStages => serve(move || {
            lines().stage(NotEmpty).stage(NotEmpty).stage(NotEmpty).stage(NotEmpty).stage(NotEmpty).handler(Echo)
        }),
        Part::Logging => serve(move || lines().layer(Logging::new()).handler(Echo)),
        Part::RateLimit => {
            serve(move || lines().layer(RateLimit::new().read(UNREACHED_RATE).write(UNREACHED_RATE)).handler(Echo))
        }
        Part::FirstBytes => serve(move || FirstBytes::new(move |_, _| Some(lines().handler(Echo).erase())).pipeline()),
        Part::Twin(Twin::Proxied) => serve(move || lines().layer(ProxyProtocol::new()).handler(Echo)),
        Part::Twin(Twin::Delimited) => serve(|| Pipeline::codec(Delimited::new("\r\n")).handler(Echo)),
        Part::Twin(Twin::FixedLength) => serve(|| Pipeline::codec(FixedLength::new(FIXED_LENGTH)).handler(Echo)),
        Part::Twin(Twin::LengthPrefixed) => serve(|| Pipeline::codec(LengthPrefixed::new()).handler(Echo)),
        Part::Twin(Twin::Defer { in_flight }) => serve_from(Place::worker(), in_flight),
        Part::Twin(Twin::Offload { in_flight }) => serve_from(Place::Pool(pool()?), in_flight),
        Part::Twin(Twin::Blocking) => {
            let pool = pool()?;
            serve(move || lines().handler(Blocking::new(&pool, BlockingEcho)))
        }
        Part::Twin(Twin::Execute { caller }) => tasks::execute(&one_loop()?.loops()[0], caller),
        Part::Twin(Twin::Submit { caller }) => tasks::submit(&one_loop()?.loops()[0], caller),
        Part::Twin(Twin::Handle { threads }) => connections::write_from(&one_loop()?, threads),
        Part::Twin(Twin::Dial { upstream }) => connections::dial(&one_loop()?, upstream),
        Part::Twin(Twin::CancelTimers) => timers::cancel(&one_loop()?.loops()[0]),
        Part::Twin(Twin::FireTimers) => timers::fire(&one_loop()?.loops()[0]),
        Part::Lateness { transport, busy_wait } => lateness::measure(transport, busy_wait),
    }
}

fn one_loop() -> Result<EventLoopGroup> {
    Ok(EventLoopGroup::builder().threads(1).build()?)
}

fn pool() -> Result<ExecutorGroup> {
    Ok(ExecutorGroup::builder().threads(POOL_THREADS).build()?)
}

fn serve<H>(pipeline: impl Fn() -> Pipeline<H> + Send + Sync + 'static) -> Result<()> {
    serve_with(|options| options, pipeline)
}

fn serve_from(place: Place, in_flight: usize) -> Result<()> {
    let pipeline = move || Pipeline::codec(Lines::new()).handler(InOrder::new(place.clone()));
    serve_with(|options| options.max_in_flight(in_flight), pipeline)
}

fn serve_with<H>(
    options: impl FnOnce(ChannelOptions) -> ChannelOptions,
    pipeline: impl Fn() -> Pipeline<H> + Send + Sync + 'static,
) -> Result<()> {
    let bootstrap = ServerBootstrap::new().group(&one_loop()?).channel_options(options);
    let server = bootstrap.bind("127.0.0.1:0", move |_| pipeline())?;
    println!("listening on {}", server.local_addr());
    server.run_until_signal()?;
    Ok(())
}
