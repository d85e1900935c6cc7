//! The browser, with 10,000 notes.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::measure::{Home, Report, Target, Usage, compare, once, reap};
use crate::{inputs, tool};

const NOTES: usize = 10_000;
const MEMORY_MB: Option<f64> = Some(150.0);
const MAX_PAGE_BYTES: usize = 300_000;

/// Each with its address, and words that show that it did its work.
const PAGES: [(&str, &str, &str); 10] = [
    ("list", "notes?page=200", "Page 200 of"),
    ("search", "notes?q=migration+lock", "<mark>"),
    ("search as you type", "notes?q=m", "<mark>"),
    (
        "note",
        "note?id=lrn-a-note-with-a-name-of-the-usual-length-000457",
        "Did it work?",
    ),
    ("inbox", "inbox", "100 notes held"),
    ("timeline", "timeline", "first taught"),
    ("superseded", "superseded", "stands in the place of"),
    ("graph", "graph?entity=tool7", "notes around"),
    (
        "recall",
        "recall?project=project7&prompt=take+the+lock+before+a+migration",
        "This prompt in",
    ),
    ("overview", "overview", "Spend by day"),
];

struct Server {
    process: Child,
    started: Instant,
    /// The host and the port, and what stands before every path.
    address: (String, String),
}

impl Server {
    fn start(home: &Home) -> Result<Self> {
        let mut command = home.command(&["serve", "--port", "0"]);
        let started = Instant::now();
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no stdout")?).lines();
        let line = lines.nth(1).context("it printed no address")??;
        let url = line.trim_start_matches("at http://");
        let (host, root) = url.split_once('/').context("no path")?;
        Ok(Self {
            address: (host.to_owned(), format!("/{root}")),
            process,
            started,
        })
    }

    /// The reply's length.
    fn get(&self, page: &str, words: &str) -> Result<usize> {
        let (host, root) = &self.address;
        let mut stream = TcpStream::connect(host)?;
        stream
            .write_all(format!("GET {root}{page} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        ensure!(reply.contains(words), "{page} has no {words:?}");
        Ok(reply.len())
    }

    /// From its start until now.
    fn stop(mut self) -> Result<Usage> {
        let seconds = self.started.elapsed().as_secs_f64();
        self.process.kill()?;
        let (_, usage) = reap(self.process.id().cast_signed(), self.started);
        Ok(Usage { seconds, ..usage })
    }
}

pub fn serve(home: &Home, scale: usize, report: &mut Report) -> Result<()> {
    if scale > 1 {
        return Ok(());
    }
    let folder = home.path(".learnings");
    inputs::notes(&folder.join("documents"), NOTES)?;
    vary(&folder)?;
    let grep = || {
        once(&mut tool(
            "grep",
            &["-rl", "--include=*.md", "migration"],
            &folder,
        ))
    };

    for (name, is_indexed) in [
        ("Browser: start and first page, 10000 notes", true),
        ("Browser: start and first page, notes never indexed", false),
    ] {
        let first_page = || {
            if !is_indexed {
                fs::remove_file(home.path(".reflect/notes.sqlite"))?;
            }
            let server = Server::start(home)?;
            server.get("", "100 notes held")?;
            server.stop()
        };
        let (ours, baseline) = compare(9, first_page, grep)?;
        report.row(
            name,
            ours,
            "`grep -rl`",
            baseline,
            Target::AtMost(10.0),
            MEMORY_MB,
        );
    }

    let server = Server::start(home)?;
    let (mut rows, mut largest) = (Vec::new(), 0);
    for (name, page, words) in PAGES {
        let warm = || {
            let started = Instant::now();
            largest = largest.max(server.get(page, words)?);
            Ok(Usage::of_seconds(started.elapsed().as_secs_f64()))
        };
        rows.push((
            format!("Browser: a later page, {name}"),
            compare(21, warm, grep)?,
        ));
    }
    // reflect's unpaged routes count toward the peak.
    for route in ["api/memories", "api/graph"] {
        server.get(route, "lrn-")?;
    }
    let peak_mb = server.stop()?.peak_mb;
    for (name, (ours, baseline)) in rows {
        let ours = Usage { peak_mb, ..ours };
        report.row(
            &name,
            ours,
            "`grep -rl`",
            baseline,
            Target::AtMost(0.2),
            MEMORY_MB,
        );
    }
    let [largest, limit] = [largest, MAX_PAGE_BYTES].map(Usage::of_bytes);
    report.row(
        "Browser: size of the largest page",
        largest,
        "a fixed limit",
        limit,
        Target::AtMost(1.0),
        None,
    );
    Ok(())
}

/// Gives every note entities and tags, holds one in a hundred, and supersedes another.
fn vary(folder: &Path) -> Result<()> {
    fs::create_dir(folder.join("review"))?;
    for number in 0..NOTES {
        let stem = |number| format!("a-note-with-a-name-of-the-usual-length-{number:06x}");
        let path = folder.join(format!("documents/{}.md", stem(number)));
        let mut keys = format!("tags: [style, tag{}]", number % 500);
        if number % 100 == 1 {
            keys += &format!("\nsuperseded_by: lrn-{}", stem(number + 1));
        }
        fs::write(
            &path,
            fs::read_to_string(&path)?.replace("tags: [\"style\"]", &keys),
        )?;
        let mut sidecar = "entities:\n".to_owned();
        for name in [
            format!("tool{}", number % 50),
            format!("file{}", number % 900),
            format!("idea{number}"),
        ] {
            sidecar += &format!(
                "  - name: \"{name}\"\n    type: concept\n    description: \"What the note names\"\n"
            );
        }
        fs::write(path.with_extension("entities.yaml"), sidecar)?;
        if number % 100 == 0 {
            fs::rename(&path, folder.join(format!("review/{}.md", stem(number))))?;
        }
    }
    Ok(())
}
