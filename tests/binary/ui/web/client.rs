//! A running `serve`, and HTTP at so low a level that any header can be sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::thread;

use regex::Regex;

use crate::support::*;

pub struct Server {
    process: Owned,
    pub address: SocketAddr,
    /// What stands before every path: a slash, with the token if there is one.
    pub root: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

pub fn query(fields: &[(&str, &str)]) -> String {
    serde_html_form::to_string(fields).unwrap()
}

/// `start` is the method and the path. `headers` are whole lines.
pub fn request(address: SocketAddr, start: &str, headers: &[&str], body: &str) -> Reply {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    let length = body.len();
    let text = format!("{start} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    exchange(address, &text)
}

pub fn exchange(address: SocketAddr, request: &str) -> Reply {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(2 * MINUTE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert!(
            reader.read_line(&mut head).unwrap() > 0,
            "it ended at {head:?}"
        );
    }
    let mut reply = Reply {
        status: head[9..12].parse().unwrap(),
        head,
        body: String::new(),
    };
    if !request.starts_with("HEAD") {
        let length = reply.header("content-length").unwrap().parse().unwrap();
        reader.take(length).read_to_string(&mut reply.body).unwrap();
    }
    reply
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        let found = headers.find(|(its, _)| its.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.trim())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, message: &str) {
        let body = serde_json::from_str(&self.body).unwrap_or(Value::Null);
        assert_eq!(
            (self.status, body),
            (status, json!({"error": message})),
            "{}",
            self.body
        );
    }

    /// A page without its markup.
    pub fn text(&self) -> String {
        unescaped(&Regex::new("<[^>]*>").unwrap().replace_all(&self.body, ""))
    }

    /// The value of the first field of this name.
    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        let pattern = Regex::new(&format!(r#"name="{name}" value="([^"]*)""#)).unwrap();
        unescaped(&pattern.captures(&self.body).unwrap()[1])
    }

    /// Where a form that was taken leads.
    #[track_caller]
    pub fn leads_to(&self) -> &str {
        assert_eq!(self.status, 303, "{}", self.text());
        self.header("location").unwrap()
    }
}

fn unescaped(html: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(html.to_owned(), |text, (entity, plain)| {
            text.replace(entity, plain)
        })
}

impl Server {
    pub fn start(world: &World) -> Self {
        Self::with_flags(world, &[])
    }

    /// What it prints is in the world's fake files `serve.out` and `serve.err`.
    pub fn with_flags(world: &World, flags: &[&str]) -> Self {
        let [out, err] = ["serve.out", "serve.err"].map(|name| world.fake_file(name));
        let mut command = world.command(&[&["serve", "--port", "0"], flags].concat());
        let file = |path| Stdio::from(std::fs::File::create(path).unwrap());
        let mut process = Owned(
            command
                .stdout(file(&out))
                .stderr(file(&err))
                .spawn()
                .unwrap(),
        );
        let url = Regex::new(r"at http://([^/]+)(/\S*)\n").unwrap();
        wait_until("it listens", || {
            assert!(!process.has_ended(), "{}", read(&err));
            url.is_match(&read(&out))
        });
        let printed = read(&out);
        let (_, [address, root]) = url.captures(&printed).unwrap().extract();
        Self {
            process,
            address: address.parse().unwrap(),
            root: root.to_owned(),
        }
    }

    pub fn stop(&self) {
        self.process.signal(nix::sys::signal::Signal::SIGTERM);
    }

    /// From now on it is reached through another port, as with `ssh -L`.
    pub fn forward(&mut self) {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.address);
        self.address = listener.local_addr().unwrap();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(target) else {
                    return;
                };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
                    thread::spawn(move || {
                        let _ = io::copy(&mut from, &mut to);
                        let _ = to.shutdown(std::net::Shutdown::Write);
                    });
                }
            }
        });
    }

    pub fn url(&self, page: &str) -> String {
        format!("http://{}{}{page}", self.address, self.root)
    }

    /// With the right Host.
    pub fn send(&self, method: &str, path: &str, headers: &[&str], body: &str) -> Reply {
        let host = format!("Host: {}", self.address);
        let start = format!("{method} {}{path}", self.root);
        request(
            self.address,
            &start,
            &[&[host.as_str()], headers].concat(),
            body,
        )
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    /// The text of a page that is there.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        reply.text()
    }

    /// As a script for reflect's browser does.
    pub fn post(&self, path: &str, body: &str) -> Reply {
        self.send("POST", path, &["X-Reflect: 1"], body)
    }

    /// Submits a form that is taken, and returns the page that it leads to.
    #[track_caller]
    pub fn carry_out(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.get(self.submit(path, fields).leads_to())
    }

    /// Submits the hidden fields of `page`, with `typed` after them.
    pub fn fill_in(&self, path: &str, page: &Reply, typed: &[(&str, &str)]) -> Reply {
        let pattern = Regex::new(r#"type="hidden" name="(\w+)" value="([^"]*)""#).unwrap();
        let hidden = Vec::from_iter(
            pattern
                .captures_iter(&page.body)
                .map(|it| (it[1].to_owned(), unescaped(&it[2]))),
        );
        let mut fields = Vec::from_iter(
            hidden
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str())),
        );
        fields.extend(typed);
        self.submit(path, &fields)
    }

    /// As a web browser does.
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let origin = format!("Origin: http://{}", self.address);
        self.send(
            "POST",
            path,
            &[&origin, "Accept: text/html"],
            &query(fields),
        )
    }
}
