//! The flags of every server.

use std::io::Write;
use std::num::NonZero;
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};

use super::layer_args::LayerArgs;
use super::values;
use crate::{
    EventLoopGroup, LeastConnections, Result, SelectStrategy, Server, ServerBootstrap, Shutdown, ShutdownSignal,
    Transport,
};

/// The flags of every server. Flatten them into your own, and give `listen` and `idle_timeout` your
/// server's defaults with clap's `mut_arg`.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Server options", about = None, long_about = None)]
#[non_exhaustive]
pub struct ServerArgs {
    /// Where to listen, also unix:PATH; a socket passed by systemd takes its place
    #[arg(long, env = "EDDYLINE_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:0", value_parser = values::listen_address)]
    pub listen: String,

    /// Share the port with other processes, so that a new server can start before the old one stops
    #[arg(long, env = "EDDYLINE_REUSE_PORT", value_parser = values::switch())]
    reuse_port: bool,

    /// Event loops that serve connections (default: twice the cores)
    #[arg(long, env = "EDDYLINE_WORKERS", value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    workers: Option<u16>,

    /// Event loops that accept connections; with 0 the workers accept
    #[arg(long, env = "EDDYLINE_BOSSES", value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(..=4096))]
    bosses: u16,

    /// How a worker is picked for a new connection
    #[arg(long, env = "EDDYLINE_CHOOSER", value_enum, ignore_case = true, default_value_t)]
    chooser: ChooserName,

    /// The percentage of a busy loop's time that goes to I/O rather than tasks
    #[arg(long, env = "EDDYLINE_IO_RATIO", value_name = "1..=100", default_value_t = 50, value_parser = value_parser!(u8).range(1..=100))]
    io_ratio: u8,

    /// How sockets are waited for (default: the best one available)
    #[arg(long, env = "EDDYLINE_TRANSPORT", value_enum, ignore_case = true)]
    transport: Option<Transport>,

    /// Workers spin instead of sleeping, for ever or for this long; give each a core of its own
    #[arg(long, env = "EDDYLINE_BUSY_WAIT", value_name = "DURATION", num_args = 0..=1, default_missing_value = "on", value_parser = values::select_strategy)]
    busy_wait: Option<SelectStrategy>,

    /// Connections at once; more wait to be accepted (default: from the descriptor limit)
    #[arg(long, env = "EDDYLINE_MAX_CONNECTIONS", value_name = "N")]
    max_connections: Option<NonZero<usize>>,

    /// Memory for all connections' buffers; past it the largest holder is closed
    #[arg(long, env = "EDDYLINE_MEMORY_BUDGET", value_name = "SIZE", default_value = "1GiB", value_parser = values::size)]
    memory_budget: usize,

    /// Close a connection that moves no byte for this long; 0 never does
    #[arg(long, env = "EDDYLINE_IDLE_TIMEOUT", value_name = "DURATION", default_value = "0", value_parser = values::duration)]
    idle_timeout: Duration,

    /// During shutdown, close a connection once it has been quiet for this long
    #[arg(long, env = "EDDYLINE_QUIET_PERIOD", value_name = "DURATION", default_value = "2s", value_parser = values::duration)]
    quiet_period: Duration,

    /// During shutdown, force whatever is left after this long
    #[arg(long, env = "EDDYLINE_SHUTDOWN_TIMEOUT", value_name = "DURATION", default_value = "15s", value_parser = values::duration)]
    shutdown_timeout: Duration,

    /// Serve Prometheus metrics at /metrics on this address
    #[arg(long, env = "EDDYLINE_METRICS", value_name = "HOST:PORT", value_parser = values::address)]
    metrics: Option<String>,

    #[command(flatten)]
    layers: LayerArgs,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum ChooserName {
    #[default]
    RoundRobin,
    LeastConnections,
}

impl ServerArgs {
    /// Starts the loops, and returns a bootstrap set up as the flags say.
    pub fn bootstrap(&self) -> Result<ServerBootstrap> {
        let transport = self.transport.unwrap_or_default();
        let mut workers = EventLoopGroup::builder()
            .io_ratio(self.io_ratio)
            .transport(transport)
            .select_strategy(self.busy_wait.unwrap_or_default());
        if let Some(count) = self.workers {
            workers = workers.threads(count.into());
        }
        if let ChooserName::LeastConnections = self.chooser {
            workers = workers.chooser(LeastConnections::default());
        }
        let workers = workers.build()?;
        let bosses = match self.bosses {
            0 => workers.clone(),
            count => EventLoopGroup::builder().name("boss").transport(transport).threads(count.into()).build()?,
        };

        let idle_timeout = Some(self.idle_timeout).filter(|timeout| !timeout.is_zero());
        let bootstrap = self
            .layers
            .add_to(ServerBootstrap::new())?
            .groups(&bosses, &workers)
            .listener_options(|options| options.reuse_port(self.reuse_port))
            .memory_budget(self.memory_budget)
            .channel_options(|options| options.inactivity_timeout(idle_timeout))
            .shutdown(Shutdown { quiet_period: self.quiet_period, timeout: self.shutdown_timeout });
        Ok(match self.max_connections {
            Some(count) => bootstrap.max_connections(count.get()),
            None => bootstrap,
        })
    }

    /// Prints `listening on ADDR` and a command to try, then runs `server` until a signal shuts it down.
    /// In `try_it`, `{host}` and `{port}` stand for those of the first listener.
    pub fn run(&self, server: Server, try_it: &str) -> Result {
        let signal = ShutdownSignal::install()?;
        let metrics = self.metrics.as_ref().map(|address| server.metrics().serve(address)).transpose()?;
        let address = server.local_addr();
        let try_it = super::try_it::fill_in(&self.layers.adapt(try_it), address);
        // A server has no reason to stop because nobody reads its stdout.
        let _ = writeln!(std::io::stdout(), "listening on {address}\ntry it: {try_it}");
        let (transport, workers) = (server.workers().transport(), server.workers().loops().len());
        let _ = writeln!(std::io::stdout(), "running on the {transport} transport; workers: {workers}");
        if let Some(metrics) = &metrics {
            let _ = writeln!(std::io::stdout(), "metrics on http://{}/metrics", metrics.local_addr());
        }

        signal.wait();
        log::info!("shutting down, with {} connections open; signal again to stop at once", server.connections());
        let report = server.shutdown();
        if !report.is_clean() {
            log::warn!("the shutdown timed out: {report}");
        }
        Ok(())
    }
}
