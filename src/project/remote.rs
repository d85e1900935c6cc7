//! Normalizes every form of a hosted repository's address to one name, `host/owner/name`.

use std::path::PathBuf;

use gix_url::Scheme;

use super::ssh_config;
use crate::sys::platform;

/// The repository that a git remote's address points to.
#[derive(Debug, PartialEq)]
pub enum Remote {
    /// A repository on a server, named `host/owner/name` whichever protocol reaches it.
    Hosted(String),
    Local(PathBuf),
}

impl Remote {
    /// Parses an address, taking its host as written.
    pub fn from_address(address: &str) -> Option<Self> {
        Self::parse(address, |alias| alias.to_owned())
    }

    /// Parses an address, resolving an SSH host alias to the host that `ssh` would connect to.
    pub fn through_ssh_config(address: &str) -> Option<Self> {
        Self::parse(address, ssh_config::host_name)
    }

    fn parse(address: &str, ssh_host: fn(&str) -> String) -> Option<Self> {
        let url = gix_url::parse(without_credentials(address.trim()).as_str()).ok()?;
        let path = url.path.to_string();
        let host = match url.scheme {
            Scheme::File => return Some(Self::Local(platform::expand_home(&path))),
            Scheme::Ssh => ssh_host(url.host()?),
            _ => url.host()?.to_owned(),
        };
        // A query may hold a token.
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        let name = format!("{host}/{path}").to_lowercase();
        Some(Self::Hosted(normalize_name(name.trim_end_matches(".git"))))
    }
}

/// Strips the user and password from an address. Users paste passwords with a `/` or an `@`, and a
/// URL parser would take part of such a password for the path.
fn without_credentials(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    match rest.rsplit_once('@') {
        Some((_, place)) if !rest.starts_with(['/', '.']) => format!("{scheme}{place}"),
        _ => address.to_owned(),
    }
}

/// Normalizes the several names that a host gives one repository to the one that we compare. A
/// local path and a repository's mark are returned unchanged.
pub fn normalize_name(name: &str) -> String {
    let Some((mut host, path)) = name.split_once('/').filter(|(host, _)| !host.is_empty()) else {
        return name.to_owned();
    };
    // Some hosts have a second name for SSH over port 443.
    for prefix in ["www.", "ssh.", "altssh.", "vs-ssh."] {
        host = host.strip_prefix(prefix).unwrap_or(host);
    }
    let path = path.replace("%20", " ");
    let parts: Vec<&str> = path.split('/').collect();
    let is_loopback = ["127.0.0.1", "localhost", "[::1]", "::1"].contains(&host);
    match &parts[..] {
        // Claude Code on the web reaches GitHub through a loopback proxy.
        ["git", owner, repository] if is_loopback => format!("github.com/{owner}/{repository}"),
        [real_host, _, _, ..] if is_loopback && real_host.contains('.') => normalize_name(&path),
        _ if host == AZURE || host.ends_with("visualstudio.com") => azure_name(host, &parts),
        // Self-hosted Bitbucket has `scm` in its HTTPS addresses.
        [.., "scm", project, repository] => format!("{host}/{project}/{repository}"),
        _ => format!("{host}/{path}"),
    }
}

const AZURE: &str = "dev.azure.com";

/// Normalizes an Azure DevOps name to `dev.azure.com/organisation/project/repository`.
fn azure_name(host: &str, path: &[&str]) -> String {
    let mut parts = Vec::from_iter(host.strip_suffix(".visualstudio.com"));
    parts.extend(path.strip_prefix(&["v3"]).unwrap_or(path));
    parts.retain(|part| !["_git", "defaultcollection"].contains(part));
    // The address may omit the project if the repository has the same name.
    if let [_, repository] = parts[..] {
        parts.push(repository);
    }
    format!("{AZURE}/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::{Remote, normalize_name};

    #[test]
    fn every_address_of_a_repository_gives_one_name() {
        let cases: [(&str, &[&str]); 5] = [
            (
                "example.com/acme/shop",
                &[
                    "https://example.com/acme/shop",
                    "https://Example.com/Acme/Shop.git/",
                    "https://www.example.com/acme/shop",
                    "git@example.com:acme/shop.git",
                    "ssh://git@ssh.example.com:443/acme/shop.git",
                    "git://example.com/acme/shop",
                    "https://token@example.com/acme/shop.git",
                    "https://me@work.org:pass@example.com/acme/shop.git",
                    "https://me:123/ss#w?rd@example.com/acme/shop.git",
                    "https://example.com/acme/shop.git?private_token=abc",
                    "http://localhost:8123/example.com/acme/shop.git",
                    "https://example.com/scm/ACME/shop.git",
                    "https://example.com/bitbucket/scm/acme/shop.git",
                    "ssh://git@example.com:7999/acme/shop.git",
                ],
            ),
            (
                "github.com/acme/shop",
                &["http://local_proxy@127.0.0.1:40123/git/acme/shop"],
            ),
            (
                "localhost/acme/shop",
                &["http://localhost:3000/acme/shop.git"],
            ),
            (
                "dev.azure.com/acme/web sales/shop",
                &[
                    "https://acme@dev.azure.com/acme/Web%20Sales/_git/shop",
                    "git@ssh.dev.azure.com:v3/acme/Web%20Sales/shop",
                    "https://acme.visualstudio.com/DefaultCollection/Web%20Sales/_git/shop",
                    "acme@vs-ssh.visualstudio.com:v3/acme/Web%20Sales/shop",
                ],
            ),
            (
                "dev.azure.com/acme/shop/shop",
                &[
                    "https://dev.azure.com/acme/_git/shop",
                    "git@ssh.dev.azure.com:v3/acme/shop/shop",
                ],
            ),
        ];
        for (name, addresses) in cases {
            assert_eq!(normalize_name(name), name);
            for address in addresses {
                assert_eq!(
                    Remote::from_address(address),
                    Some(Remote::Hosted(name.into())),
                    "{address}"
                );
            }
        }
        for address in ["/srv/me@home/shop", "file:///srv/me@home/shop"] {
            let path = Remote::Local("/srv/me@home/shop".into());
            assert_eq!(Remote::from_address(address), Some(path), "{address}");
        }
    }
}
