//! The `serve` command, which starts the web server.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Context;

#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain serve --open
  reflect-drain serve --read-only --port 9000")]
pub struct ServeArgs {
    /// A loopback address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_loopback)]
    host: IpAddr,
    /// 0 takes any free one
    #[arg(short, long, default_value_t = 8377)]
    port: u16,
    /// A folder of notes, in place of your own
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Show everything, and change nothing
    #[arg(long)]
    read_only: bool,
    /// Open it in your web browser
    #[arg(long)]
    open: bool,
    /// Admit whoever has the printed URL, as on macOS, in place of your own user's programs
    #[arg(long)]
    token: bool,
}

fn parse_loopback(typed: &str) -> Result<IpAddr, &'static str> {
    if typed.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    match typed.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) if address.is_loopback() => Ok(address),
        _ => Err(
            "it is not a loopback address; from another machine, forward the port with `ssh -L`",
        ),
    }
}

#[cfg(feature = "serve")]
pub fn run(arguments: &ServeArgs, context: &mut Context) -> Result<()> {
    use crate::sys::platform;
    use crate::ui::cli::{UsageError, screen};
    use crate::ui::web::{ServeOptions, WebServer};

    let repo = arguments.repo.as_deref().map(platform::resolve_user_folder);
    let server = WebServer::listen(ServeOptions {
        address: (arguments.host, arguments.port).into(),
        flags: context.flags.clone(),
        repo: repo
            .transpose()
            .map_err(|error| UsageError(format!("--repo: {error}")))?,
        is_read_only: arguments.read_only,
        wants_token: arguments.token,
        log: screen::progress,
    })?;
    context.screen.report(&server.listening(), |screen, it| {
        screen.line(format!("Serving {}", platform::tilde(&it.folder)));
        screen.line(format!("at {}", it.url));
    })?;
    context.screen.flush()?;
    if arguments.open
        && let Err(error) = server.open_in_browser()
    {
        screen::warn(&format!("{error:#}; open the address yourself"));
    }
    server.run()
}

#[cfg(not(feature = "serve"))]
pub fn run(_: &ServeArgs, _: &mut Context) -> Result<()> {
    crate::sys::feature::Feature::Serve.require()
}
