//! A hub's address. Only [`Address::with_password`] exposes the password.

use std::fmt;

use url::Url;

use crate::store::hub::address;
use crate::store::hub::job::HubFault;

/// A hub's validated URL, normalized for the driver.
#[derive(Clone)]
pub struct Address {
    url: Url,
    /// Messages for the user, one for each way in which the URL was changed from what was typed.
    pub remarks: Vec<String>,
}

impl Address {
    pub fn parse(typed: &str) -> Result<Self, HubFault> {
        let (url, remarks) = address::parse(typed)?;
        Ok(Self { url, remarks })
    }

    pub fn with_password(&self) -> &str {
        self.url.as_str()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let (_, value) = self.url.query_pairs().find(|(its, _)| its == name)?;
        Some(value.into_owned())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        address::shown(&self.url).fmt(f)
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
    fn what_the_driver_cannot_do_is_replaced_or_left_out_and_said() {
        for (typed, used, said) in [
            (
                "sslmode=require&channel_binding=require",
                "?sslmode=verify-full",
                "in its place",
            ),
            (
                "channel_binding=REQUIRE&sslmode=disable",
                "?sslmode=verify-full",
                "in its place",
            ),
            ("ssl=true", "?sslmode=verify-full", "in its place"),
            (
                "sslrootcert=system",
                "?sslrootcert=system&sslmode=verify-full",
                "means",
            ),
            (
                "channel_binding=prefer&sslmode=require",
                "?sslmode=require",
                "`channel_binding`",
            ),
            (
                "pgbouncer=true&connect_timeout=9",
                "",
                "`pgbouncer`, `connect_timeout`",
            ),
        ] {
            let address = Address::parse(&format!("postgres://db/hub?{typed}")).unwrap();
            assert_eq!(address.with_password(), format!("postgres://db/hub{used}"));
            assert!(address.remarks.concat().contains(said), "{typed}");
        }
    }

    #[test]
    fn an_authority_makes_require_check_the_certificate() {
        let address =
            Address::parse("postgres://db/hub?sslmode=Require&sslrootcert=Cargo.toml").unwrap();
        assert!(address.with_password().contains("sslmode=verify-ca"));
    }
}
