//! Stands between a machine and the database, to cut or freeze what passes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::postgres::Postgres;

/// What to do to a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// The server never gets it.
    Lose,
    /// The server carries it out, and the reply is lost.
    LoseReply,
    /// The connection stays open, and nothing passes any more.
    Freeze,
}

type Rule = Box<dyn FnMut(&str) -> Option<Mishap> + Send>;

#[derive(Default)]
struct Shared {
    rule: Mutex<Option<Rule>>,
    connections: AtomicUsize,
    is_closed: AtomicBool,
}

pub struct Relay {
    port: u16,
    server_port: u16,
    shared: Arc<Shared>,
}

impl Relay {
    pub fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            server_port: postgres.front_port(),
            shared: Arc::default(),
        };
        let (shared, server_port) = (relay.shared.clone(), relay.server_port);
        thread::spawn(move || {
            for client in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.is_closed.load(SeqCst))
            {
                shared.connections.fetch_add(1, SeqCst);
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) {
                    let shared = shared.clone();
                    thread::spawn(move || carry(&client, &server, &shared));
                }
            }
        });
        relay
    }

    /// `url`, by way of this relay.
    pub fn url(&self, url: &str) -> String {
        url.replace(
            &format!(":{}/", self.server_port),
            &format!(":{}/", self.port),
        )
    }

    /// Has `rule` look at each request from now on.
    pub fn apply(&self, rule: impl FnMut(&str) -> Option<Mishap> + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Some(Box::new(rule));
    }

    /// Applies the mishap to every request from the first that holds these words.
    pub fn from(&self, words: &'static str, mishap: Mishap) {
        let mut has_begun = false;
        self.apply(move |request| {
            has_begun |= request.contains(words);
            has_begun.then_some(mishap)
        });
    }

    pub fn mend(&self) {
        self.apply(|_| None);
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(SeqCst)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn carry(mut client: &TcpStream, mut server: &TcpStream, shared: &Shared) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let is_frozen = &AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = server.read(&mut buffer) {
                if !is_frozen.load(SeqCst) {
                    let _ = client.write_all(&buffer[..length]);
                }
            }
            if !is_frozen.load(SeqCst) {
                let _ = client.shutdown(Shutdown::Both);
            }
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            let request = String::from_utf8_lossy(&buffer[..length]);
            let mishap = shared
                .rule
                .lock()
                .unwrap()
                .as_mut()
                .and_then(|rule| rule(&request));
            if mishap == Some(Mishap::Freeze) {
                is_frozen.store(true, SeqCst);
                let _ = std::io::copy(&mut client, &mut std::io::sink());
            } else if mishap.is_some() {
                let _ = client.shutdown(Shutdown::Both);
            }
            if matches!(mishap, None | Some(Mishap::LoseReply)) {
                let _ = server.write_all(&buffer[..length]);
            }
            if mishap.is_some() {
                break;
            }
        }
        let _ = server.shutdown(Shutdown::Write);
    });
}
