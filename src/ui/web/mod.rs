//! The web server: HTML pages for the user, and reflect's JSON API for scripts. A request passes
//! the admission checks in [`admission`], and is then handled on a thread that may block, by code
//! that only renders views and calls operations.

mod admission;
mod api;
mod html;
mod owner;
mod pages;
mod receipts;
mod request;
mod site;

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Router, middleware};
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::config::Flags;
use admission::{Admission, Peer};
use request::{Blocking, HttpError};
use site::Site;

/// The most requests that are handled at once. Further requests wait.
const MAX_THREADS: usize = 16;

const HUB_POLL: Duration = Duration::from_secs(10);

pub struct ServeOptions {
    pub address: SocketAddr,
    pub flags: Flags,
    pub repo: Option<PathBuf>,
    pub is_read_only: bool,
    pub wants_token: bool,
    /// Called with one log line for each request.
    pub log: fn(&str),
}

pub struct WebServer {
    listener: TcpListener,
    site: Arc<Site>,
    url: String,
    /// The temporary redirect page through which `--open` passes the token, if there is a token.
    redirect_file: OnceLock<NamedTempFile>,
}

/// What `serve` reports at startup: the notes' folder and the server's URL.
#[derive(Serialize)]
pub struct Listening {
    pub folder: PathBuf,
    pub url: String,
}

impl WebServer {
    pub fn listen(options: ServeOptions) -> Result<Self> {
        let wanted = options.address;
        let listener = TcpListener::bind(wanted)
            .with_context(|| format!("cannot listen on {wanted} (--port takes another)"))?;
        let address = listener.local_addr()?;
        let admission = if !options.wants_token && owner::is_detectable(address) {
            Admission::Owner
        } else {
            Admission::by_new_token()?
        };
        Ok(Self {
            listener,
            url: format!("http://{address}{}/", admission.prefix()),
            site: Arc::new(Site::new(options, admission)),
            redirect_file: OnceLock::new(),
        })
    }

    pub fn listening(&self) -> Listening {
        Listening {
            folder: self.site.app().notebook.root,
            url: self.url.clone(),
        }
    }

    /// Opens the server's URL in a web browser. Other users can see a process's arguments, so a URL
    /// with a token is passed through a private file that redirects to it.
    pub fn open_in_browser(&self) -> Result<()> {
        let mut target = PathBuf::from(&self.url);
        if matches!(self.site.admission, Admission::Token(_)) {
            let mut file = NamedTempFile::with_suffix(".html")?;
            file.write_all(html::redirect_page(&self.url).0.as_bytes())?;
            target = self.redirect_file.get_or_init(|| file).path().to_owned();
        }
        open::that_detached(target).context("cannot start a web browser")
    }

    /// Serves requests until the process is ended. Every change that a request makes is safe
    /// against an exit at any moment.
    pub fn run(self) -> Result<()> {
        let site = Arc::clone(&self.site);
        // Poll the hub in the background, so that no page waits for it. Pages show the local copy
        // of its state, and the last error if there is one.
        thread::spawn(move || {
            loop {
                let app = site.app();
                if app.state.hub.is_joined(&app.config) {
                    let _ = super::hub::refresh_mirror(&app);
                }
                thread::sleep(HUB_POLL);
            }
        });
        let not_found = Blocking(|_| Err(HttpError::not_found()));
        let routes = pages::routes()
            .merge(api::routes())
            .fallback(not_found)
            .method_not_allowed_fallback(not_found)
            .with_state(Arc::clone(&self.site));
        // The admission layer wraps the whole router, since it must remove the token from the path
        // before a route is chosen.
        let guarded = Router::new()
            .fallback_service(routes)
            .layer(middleware::from_fn_with_state(
                self.site,
                admission::admit_request,
            ));

        self.listener.set_nonblocking(true)?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().max_blocking_threads(MAX_THREADS);
        runtime.build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let service = guarded.into_make_service_with_connect_info::<Peer>();
            Ok(axum::serve(listener, service).await?)
        })
    }
}
