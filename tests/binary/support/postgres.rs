//! A PostgreSQL cluster of one's own, on the loopback interface and as an ordinary user. The
//! benchmark uses this file too.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};

const NOBODY: u32 = 65534;
/// It leads to 127.0.0.1, and the product takes it for another machine's address.
pub const FAR_ADDRESS: &str = "0.0.0.0";
pub const PASSWORD: &str = "plum-Walrus-71";

/// It has the superuser `admin`, and the roles `ann`, `bob` and `eve`. `ann` owns the database `hub`.
pub struct Postgres {
    folder: tempfile::TempDir,
    pub port: u16,
    server: Option<Child>,
    /// The port that the URLs name in place of the server's, and the PgBouncer that listens there.
    pooler: Option<(u16, Child)>,
    /// What the URLs end with.
    query: String,
}

/// `POSTGRES_BIN`, or else Debian's newest, or else the folder of the `postgres` on PATH.
fn programs() -> PathBuf {
    if let Some(folder) = std::env::var_os("POSTGRES_BIN") {
        return folder.into();
    }
    let versions = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    let debians = versions.map(|version| version.path().join("bin/postgres"));
    let server = debians
        .filter(|server| server.exists())
        .max()
        .or(which::which("postgres").ok());
    let server = server
        .expect("PostgreSQL 15 or later is not installed")
        .canonicalize()
        .unwrap();
    server.parent().unwrap().to_owned()
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Waits until a server's log has these words. False if the server ends first.
fn comes_up(server: &mut Child, log: &Path, words: &str) -> bool {
    let said = || fs::read_to_string(log).unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !said().contains(words) {
        assert!(Instant::now() < deadline, "{}", said());
        if server.try_wait().unwrap().is_some() {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

impl Postgres {
    /// `settings` are lines of postgresql.conf.
    pub fn start(settings: &str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("postgres")
            .tempdir()
            .unwrap();
        let mut postgres = Self {
            folder,
            port: 0,
            server: None,
            pooler: None,
            query: String::new(),
        };
        fs::write(postgres.path("password"), PASSWORD).unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut initdb = postgres.as_its_user(programs().join("initdb"));
        initdb.args([
            "-D",
            "data",
            "-U",
            "admin",
            "--pwfile",
            "password",
            "--no-sync",
            "-E",
            "UTF8",
            "--locale",
            "C",
        ]);
        // Not SCRAM, whose key stretching takes an unoptimised build a good part of a second.
        succeeds(initdb.args(["--auth", "md5"]));
        postgres.configure(&format!(
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n{settings}"
        ));
        // Below the ports that the kernel hands out, so that nothing takes it during a restart.
        let is_up = (0..20).any(|_| {
            postgres.port = fastrand::u16(20_000..32_000);
            postgres.try_resume()
        });
        assert!(is_up, "{}", postgres.log());
        let mut psql = postgres.psql("admin", "postgres");
        for role in ["ann", "bob", "eve"] {
            psql.args([
                "-c",
                &format!("create role {role} login password '{PASSWORD}'"),
            ]);
        }
        succeeds(psql.args(["-c", "create database hub owner ann"]));
        postgres
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// They hold from the next start.
    pub fn configure(&self, settings: &str) {
        let file = self.path("data/postgresql.conf");
        fs::write(
            &file,
            format!("{}\n{settings}\n", fs::read_to_string(&file).unwrap()),
        )
        .unwrap();
    }

    /// A program in the cluster's folder, as the user that owns it.
    pub fn as_its_user(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C");
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// One of PostgreSQL's own clients, logged in as `role`.
    pub fn client(&self, program: &str, role: &str, database: &str) -> Command {
        let mut command = self.as_its_user(programs().join(program));
        command
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", self.port.to_string());
        command
            .env("PGUSER", role)
            .env("PGPASSWORD", PASSWORD)
            .env("PGDATABASE", database);
        command
    }

    pub fn psql(&self, role: &str, database: &str) -> Command {
        let mut psql = self.client("psql", role, database);
        psql.args(["-X", "-q", "-A", "-t", "-v", "ON_ERROR_STOP=1"]);
        psql
    }

    /// What `sql` gives the hub's owner.
    #[track_caller]
    pub fn ask(&self, sql: &str) -> String {
        succeeds(self.psql("ann", "hub").args(["-c", sql]))
            .trim()
            .to_owned()
    }

    pub fn url(&self, role: &str) -> String {
        let (port, query) = (self.front_port(), &self.query);
        format!("postgres://{role}:{PASSWORD}@127.0.0.1:{port}/hub{query}")
    }

    /// The port that the URLs name.
    pub fn front_port(&self) -> u16 {
        self.pooler.as_ref().map_or(self.port, |(port, _)| *port)
    }

    /// Makes the authorities `ours.crt` and `other.crt`. Ours signs `hub.crt` for this machine, and
    /// `stranger.crt` for another.
    pub fn make_certificates(&self) {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        let script = format!(
            "for name in ours other; do openssl req -x509 {key} -keyout $name.key -out $name.crt -subj /CN=$name; done
             echo subjectAltName=IP:127.0.0.1,IP:{FAR_ADDRESS} > hub.names
             echo subjectAltName=IP:127.0.0.2 > stranger.names
             for name in hub stranger; do
                 openssl req {key} -keyout $name.key -out request -subj /CN=hub
                 openssl x509 -req -sha256 -in request -CA ours.crt -CAkey ours.key -CAcreateserial -extfile $name.names -out $name.crt
             done
             chmod 600 *.key"
        );
        succeeds(self.as_its_user("/bin/sh").args(["-ec", &script]));
    }

    /// Restarts the server, which then takes only TLS, with one of those certificates.
    pub fn serve_tls_as(&mut self, name: &str) {
        fs::write(
            self.path("data/pg_hba.conf"),
            "hostssl all all 127.0.0.1/32 md5",
        )
        .unwrap();
        self.configure(&format!(
            "ssl = on\nssl_cert_file = '../{name}.crt'\nssl_key_file = '../{name}.key'"
        ));
        self.crash();
        self.resume();
    }

    /// From now on the URLs use TLS, and check the certificate.
    pub fn use_tls(&mut self) {
        self.make_certificates();
        self.serve_tls_as("hub");
        let authority = self.path("ours.crt");
        self.query = format!("?sslmode=verify-full&sslrootcert={}", authority.display());
    }

    /// From now on the URLs lead through `PGBOUNCER`, or else the `pgbouncer` of the system, with these
    /// lines of pgbouncer.ini.
    pub fn use_pooler(&mut self, settings: &str) {
        self.stop_pooler();
        let mut users = String::new();
        for role in ["ann", "bob", "eve"] {
            users += &format!("\"{role}\" \"{PASSWORD}\"\n");
        }
        fs::write(self.path("users"), users).unwrap();
        // The user that it runs as may not be allowed into the folder where it lies.
        let program = std::env::var_os("PGBOUNCER").unwrap_or("pgbouncer".into());
        let program = which::which(program).unwrap_or("/usr/sbin/pgbouncer".into());
        succeeds(Command::new("cp").arg(program).arg(self.path("pgbouncer")));
        let log = self.path("pooler.log");
        while self.pooler.is_none() {
            let port = fastrand::u16(20_000..32_000);
            let configuration = format!(
                "[databases]\nhub = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
                 listen_port = {port}\nunix_socket_dir =\nauth_file = users\nserver_login_retry = 0\n{settings}\n",
                self.port
            );
            fs::write(self.path("pooler.ini"), configuration).unwrap();
            let mut pooler = self.as_its_user(self.path("pgbouncer"));
            pooler
                .arg("pooler.ini")
                .stderr(fs::File::create(&log).unwrap());
            let mut pooler = pooler.spawn().unwrap();
            if comes_up(&mut pooler, &log, "process up") {
                self.pooler = Some((port, pooler));
            } else {
                let said = fs::read_to_string(&log).unwrap();
                assert!(said.contains("already in use"), "{said}");
            }
        }
    }

    fn stop_pooler(&mut self) {
        if let Some((_, mut pooler)) = self.pooler.take() {
            pooler.kill().unwrap();
            pooler.wait().unwrap();
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    #[track_caller]
    pub fn resume(&mut self) {
        assert!(self.try_resume(), "{}", self.log());
    }

    fn try_resume(&mut self) -> bool {
        let mut server = self.as_its_user(programs().join("postgres"));
        server.args(["-D", "data", "-p", &self.port.to_string()]);
        server.stderr(fs::File::create(self.path("log")).unwrap());
        let mut server = server.spawn().unwrap();
        let is_up = comes_up(
            &mut server,
            &self.path("log"),
            "ready to accept connections",
        );
        self.server = is_up.then_some(server);
        is_up
    }

    /// SIGINT stops it cleanly, and SIGQUIT as a crash would. The caller waits for the server.
    pub fn signal(&mut self, signal: Signal) -> Option<Child> {
        let server = self.server.take()?;
        kill(Pid::from_raw(server.id().cast_signed()), signal).unwrap();
        Some(server)
    }

    pub fn crash(&mut self) {
        if let Some(mut server) = self.signal(Signal::SIGQUIT) {
            server.wait().unwrap();
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop_pooler();
        self.crash();
    }
}
