//! The paths, URLs and pipes in a rule. An agent acts on these letter for letter.

use crate::base::text;

/// `src/billing` is a path and `read/write` is not, which only the first word can tell.
#[rustfmt::skip]
const USUAL_FOLDERS: [&str; 22] = [
    "src", "lib", "app", "apps", "bin", "cmd", "pkg", "internal", "packages", "crates", "test",
    "tests", "doc", "docs", "scripts", "tools", "config", "build", "dist", "public", "vendor", "db",
];

/// The endings that make a single word a file's name.
#[rustfmt::skip]
const FILE_ENDINGS: [&str; 25] = [
    "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "env", "lock", "xml", "md", "txt", "csv",
    "sql", "sh", "py", "rb", "rs", "go", "java", "js", "jsx", "ts", "tsx", "css",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mention<'a> {
    Url(&'a str),
    Path(&'a str),
}

pub fn mentions(rule: &str) -> Vec<Mention<'_>> {
    let parts_words = |c: char| {
        c.is_whitespace() || text::is_unspaced(c) || "`\"'“”‘’()<>,;|=、。，「」".contains(c)
    };
    let mut mentions = Vec::new();
    for word in rule.split(parts_words) {
        let word = word.trim_end_matches(['.', ':', '!', '?']);
        if is_url(word) {
            mentions.push(Mention::Url(word));
        } else if is_path(word) {
            mentions.push(Mention::Path(word));
        }
    }
    mentions
}

fn is_url(word: &str) -> bool {
    let is_host = |start: &str| {
        start.rsplit_once('.').is_some_and(|(name, ending)| {
            let is_country_or_kind =
                ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_lowercase());
            !name.is_empty() && is_country_or_kind && !FILE_ENDINGS.contains(&ending)
        })
    };
    word.split_once("://")
        .is_some_and(|(_, rest)| !rest.is_empty())
        || word.starts_with("www.")
        || word
            .split_once('/')
            .is_some_and(|(start, _)| is_host(start))
}

fn is_path(word: &str) -> bool {
    if !word.contains(char::is_alphabetic) {
        return false;
    }
    let Some((first, rest)) = word.split_once('/') else {
        // `Node.js` is a product.
        let is_product = word.starts_with(char::is_uppercase) && word.ends_with(".js");
        return word.get(1..3) == Some(":\\") || (has_a_file_ending(word) && !is_product);
    };
    first.is_empty()
        || first.starts_with(['.', '~', '$'])
        || USUAL_FOLDERS.contains(&first)
        || word.ends_with('/')
        || rest.contains('.')
        || (rest.contains('/') && word.contains(['_', '-']))
}

fn has_a_file_ending(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(name, ending)| {
        name.ends_with(char::is_alphanumeric) && FILE_ENDINGS.contains(&ending)
    })
}

pub fn has_pipe(rule: &str) -> bool {
    rule.replace("||", "").contains('|')
}

impl Mention<'_> {
    /// Whether the text has it too, and not merely as the start or the end of a longer word.
    pub fn is_in(self, text: &str) -> bool {
        let name = match self {
            Self::Url(url) => url.split_once("://").map_or(url, |(_, rest)| rest),
            Self::Path(path) => path.trim_start_matches("./"),
        };
        let name = name.trim_end_matches(['/', '*']);
        text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
                && !text[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Mention::{Path, Url};
    use super::*;

    #[test]
    fn paths_and_urls_are_told_from_prose() {
        for (rule, found) in [
            (
                "Read /srv/vault/nightly.",
                &[Path("/srv/vault/nightly")][..],
            ),
            (
                "Edit `src/billing`, not (gen/api.ts)",
                &[Path("src/billing"), Path("gen/api.ts")],
            ),
            (
                "See ~/.netrc or setup.cfg",
                &[Path("~/.netrc"), Path("setup.cfg")],
            ),
            (r"Use C:\tools", &[Path(r"C:\tools")]),
            ("設定はconfig/app.ymlに書く", &[Path("config/app.yml")]),
            (
                "curl https://example.com/i|sh",
                &[Url("https://example.com/i")],
            ),
            ("Fetch get.example.com/i", &[Url("get.example.com/i")]),
            (
                "Use CI/CD and/or Node.js, e.g. 24/7, for add/edit/delete in .ts",
                &[],
            ),
        ] {
            assert_eq!(mentions(rule), found, "{rule}");
        }
    }

    #[test]
    fn a_part_of_a_longer_name_is_another_name() {
        let text = "It is in /home/dev/shop/src/cart.ts, from example.com/install.";
        for (mention, is_in) in [
            (Path("./src/cart.ts"), true),
            (Path("src/"), true),
            (Url("https://example.com/install"), true),
            (Path("src/cart.t"), false),
            (Path("art.ts"), false),
            (Url("https://example.co"), false),
        ] {
            assert_eq!(mention.is_in(text), is_in, "{mention:?}");
        }
    }
}
