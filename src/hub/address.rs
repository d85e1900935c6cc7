//! A hub's URL. Only [`Address::with_password`] gives the password away.

use std::fmt;

use url::Url;

use crate::base::{platform, text};
use crate::config::nearest;
use crate::model::hub::HubFault;

const FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
const OTHERS: [&str; 8] = [
    "sslmode",
    "host",
    "port",
    "dbname",
    "user",
    "password",
    "options",
    "application_name",
];
const SSL_MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

#[derive(Clone)]
pub struct Address(Url);

/// It repeats nothing of the URL, since in one that cannot be read any part may be the password.
fn invalid(why: &str) -> HubFault {
    HubFault::refusal(format!("the hub's URL is not valid: {why}"))
}

impl Address {
    pub fn parse(typed: &str) -> Result<Self, HubFault> {
        let form = "write postgres://ROLE:PASSWORD@HOST:PORT/DATABASE, with any @ / ? # of the password percent-encoded";
        let mut url = Url::parse(text::without_bom(typed).trim()).map_err(|_| invalid(form))?;
        let is_postgres = ["postgres", "postgresql"].contains(&url.scheme());
        if !is_postgres
            || !url.has_authority()
            || url.path().contains('@')
            || url.fragment().is_some()
        {
            return Err(invalid(form));
        }
        let mut parameters = Vec::from_iter(url.query_pairs().into_owned());
        let has_authority_file = parameters.iter().any(|(name, _)| name == "sslrootcert");
        for (name, value) in &mut parameters {
            if FILES.contains(&name.as_str()) {
                // The timer runs in another folder.
                let file = platform::typed_path(value.as_ref());
                if !file.is_file() {
                    return Err(invalid(&format!(
                        "its `{name}` names {}, which is no file",
                        file.display()
                    )));
                }
                *value = file.display().to_string();
            } else if !OTHERS.contains(&name.as_str()) {
                // Left to the driver, a misspelt `sslmode` would be ignored.
                let (_, meant) = nearest(name, OTHERS.into_iter().chain(FILES)).unwrap_or_default();
                return Err(invalid(&format!(
                    "it has an unknown parameter; did you mean `{meant}`?"
                )));
            } else if name == "sslmode" {
                *value = ssl_mode(value, has_authority_file)?;
            }
        }
        if !parameters.is_empty() {
            url.query_pairs_mut().clear().extend_pairs(parameters);
        }
        Ok(Self(url))
    }

    pub fn with_password(&self) -> &str {
        self.0.as_str()
    }
}

/// As in libpq, `require` checks the certificate where an authority is given.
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

/// Without the password and the parameters.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.0.clone();
        let _ = shown.set_password(None);
        shown.set_query(None);
        shown.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_shown_has_no_password() {
        for (typed, shown) in [
            ("postgres://ann:hunter2@db/hub", "postgres://ann@db/hub"),
            (
                "\u{feff} POSTGRESQL://ann:hunter2@db:6/hub\r\n",
                "postgresql://ann@db:6/hub",
            ),
            ("postgres://ann:hun@ter2@db/hub", "postgres://ann@db/hub"),
            (
                "postgres://ann@db/hub?password=hunter2",
                "postgres://ann@db/hub",
            ),
            ("postgres:///hub?host=/run/postgresql", "postgres:///hub"),
        ] {
            assert_eq!(Address::parse(typed).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_url_that_is_refused_is_not_repeated() {
        for (typed, why) in [
            ("ann:hunter2@db/hub", "write postgres://"),
            ("host=db password=hunter2", "write postgres://"),
            ("mysql://ann:hunter2@db/hub", "write postgres://"),
            ("postgres://ann:hunter2/x@db/hub", "percent-encoded"),
            ("postgres://ann:12/hunter2@db/hub", "percent-encoded"),
            ("postgres://ann:12#hunter2@db/hub", "percent-encoded"),
            ("postgres://ann:12?hunter2@db/hub", "unknown parameter"),
            ("postgres://ann:hunter2@db/hub?sslmod=require", "`sslmode`?"),
            ("postgres://ann:hunter2@db/hub?sslmode=on", "verify-full"),
        ] {
            let message = Address::parse(typed).err().unwrap().message;
            assert!(
                message.contains(why) && !message.contains("hunter2"),
                "{message}"
            );
        }
    }

    #[test]
    fn an_authority_makes_require_check_the_certificate() {
        let address =
            Address::parse("postgres://db/hub?sslmode=Require&sslrootcert=Cargo.toml").unwrap();
        assert!(address.with_password().contains("sslmode=verify-ca"));
    }
}
