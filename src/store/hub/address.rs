//! Parses and validates a hub's URL.

use url::Url;

use super::job::HubFault;
use crate::config::nearest;
use crate::sys::{platform, text};

/// The value of `sslrootcert` that selects the operating system's certificate authorities.
pub const SYSTEM_AUTHORITIES: &str = "system";

const FILE_PARAMETERS: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
const PLAIN_PARAMETERS: [&str; 8] = [
    "sslmode",
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "options",
    "application_name",
];

/// URL parameters that providers add for other drivers, and that our driver does not support.
const UNSUPPORTED_PARAMETERS: [&str; 20] = [
    "channel_binding",
    "client_encoding",
    "connect_timeout",
    "connection_limit",
    "gssencmode",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "pgbouncer",
    "pool_mode",
    "pool_timeout",
    "schema",
    "ssl",
    "sslnegotiation",
    "supa",
    "target_session_attrs",
    "tcp_user_timeout",
    "uselibpqcompat",
];

/// Parameter values that ask for the server's identity to be verified, as `verify-full` does.
const IMPLY_VERIFY_FULL: [(&str, &str); 5] = [
    ("channel_binding", "require"),
    ("gssencmode", "require"),
    ("ssl", "require"),
    ("ssl", "true"),
    ("sslrootcert", SYSTEM_AUTHORITIES),
];

const SSL_MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

/// Returns the error for an invalid URL. It never quotes the URL, since any part of a malformed URL
/// may be the password.
fn invalid(why: &str) -> HubFault {
    HubFault::refusal(format!("the hub's URL is not valid: {why}"))
}

/// Validates a URL and adapts it to the driver. Also returns a remark for each change that was
/// made.
pub fn parse(typed: &str) -> Result<(Url, Vec<String>), HubFault> {
    let form = "write postgres://ROLE:PASSWORD@HOST:PORT/DATABASE, with any @ / ? # of the password percent-encoded";
    let mut url = Url::parse(text::without_bom(typed).trim()).map_err(|_| invalid(form))?;
    let is_postgres = ["postgres", "postgresql"].contains(&url.scheme());
    if !is_postgres || !url.has_authority() || url.path().contains('@') || url.fragment().is_some()
    {
        return Err(invalid(form));
    }
    let (parameters, remarks) = normalize_parameters(url.query_pairs().into_owned().collect())?;
    url.set_query(None);
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    Ok((url, remarks))
}

type Parameters = Vec<(String, String)>;

/// Validates the URL's parameters and converts them for the driver. Also returns remarks on what
/// was changed.
fn normalize_parameters(typed: Parameters) -> Result<(Parameters, Vec<String>), HubFault> {
    let has_authority_file = typed.iter().any(|(name, _)| name == "sslrootcert");
    let (mut parameters, mut remarks, mut unused) = (Vec::new(), Vec::new(), Vec::new());
    let mut wants_proof = false;
    for (name, mut value) in typed {
        let asks_for_proof = IMPLY_VERIFY_FULL.contains(&(&name, &value.to_lowercase()));
        if asks_for_proof {
            wants_proof = true;
            value = value.to_lowercase();
        }
        if UNSUPPORTED_PARAMETERS.contains(&name.as_str()) {
            if asks_for_proof {
                remarks.push(format!(
                    "`{name}={value}` is not supported, so `sslmode=verify-full` is used in its place."
                ));
            } else {
                unused.push(format!("`{name}`"));
            }
            continue;
        }
        if asks_for_proof {
            remarks.push(format!("`{name}={value}` means `sslmode=verify-full`."));
        } else if FILE_PARAMETERS.contains(&name.as_str()) {
            value = existing_file(&name, &value)?;
        } else if name == "sslmode" {
            value = ssl_mode(&value, has_authority_file)?;
        } else if !PLAIN_PARAMETERS.contains(&name.as_str()) {
            return Err(unknown_parameter(&name));
        }
        parameters.push((name, value));
    }
    if wants_proof {
        parameters.retain(|(name, _)| name != "sslmode");
        parameters.push(("sslmode".into(), "verify-full".into()));
    }
    if !unused.is_empty() {
        remarks.push(format!("Not needed, and left out: {}.", unused.join(", ")));
    }
    Ok((parameters, remarks))
}

/// Checks that a parameter names an existing file, and returns its absolute path, since the timer
/// runs in another folder.
fn existing_file(parameter: &str, typed: &str) -> Result<String, HubFault> {
    let file = platform::resolve_user_path(typed.as_ref());
    if !file.is_file() {
        return Err(invalid(&format!(
            "its `{parameter}` names {}, which is no file",
            file.display()
        )));
    }
    Ok(file.display().to_string())
}

/// Returns the error for an unknown parameter. The driver would ignore a misspelt `sslmode`.
fn unknown_parameter(name: &str) -> HubFault {
    let known = PLAIN_PARAMETERS
        .into_iter()
        .chain(FILE_PARAMETERS)
        .chain(UNSUPPORTED_PARAMETERS);
    match nearest(name, known) {
        Some((0..=2, meant)) => invalid(&format!(
            "it has an unknown parameter; did you mean `{meant}`?"
        )),
        _ => invalid(&format!(
            "it has an unknown parameter; leave out all but {}, {}",
            PLAIN_PARAMETERS.join(", "),
            FILE_PARAMETERS.join(", ")
        )),
    }
}

/// Validates and normalizes `sslmode`. As in libpq, `require` checks the certificate if a
/// certificate authority is given.
fn ssl_mode(typed: &str, has_authority_file: bool) -> Result<String, HubFault> {
    let mode = typed.to_lowercase();
    if !SSL_MODES.contains(&mode.as_str()) {
        return Err(invalid(&format!(
            "`sslmode` is one of {}",
            SSL_MODES.join(", ")
        )));
    }
    if mode == "require" && has_authority_file {
        return Ok("verify-ca".into());
    }
    Ok(mode)
}

/// Returns the URL as it may be shown: without its password and its parameters.
pub fn shown(url: &Url) -> String {
    let mut shown = url.clone();
    let _ = shown.set_password(None);
    shown.set_query(None);
    shown.into()
}
