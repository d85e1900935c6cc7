//! Extracts the paths, URLs and pipes from a rule. An agent acts on these literally.

use std::net::Ipv4Addr;

use crate::session::cascade::shown::ShownToWriter;
use crate::sys::text;

/// Common top-level folders. A word with a slash that starts with one is treated as a path.
#[rustfmt::skip]
const USUAL_FOLDERS: [&str; 22] = [
    "src", "lib", "app", "apps", "bin", "cmd", "pkg", "internal", "packages", "crates", "test",
    "tests", "doc", "docs", "scripts", "tools", "config", "build", "dist", "public", "vendor", "db",
];

/// The extensions that make a single word a file name. `TOP_LEVEL_DOMAINS` make it a host name.
#[rustfmt::skip]
const FILE_EXTENSIONS: [&str; 35] = [
    "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "env", "lock", "xml", "md", "txt", "csv",
    "sql", "sh", "py", "rb", "rs", "go", "java", "js", "jsx", "ts", "tsx", "css", "html", "vue",
    "c", "h", "cpp", "cs", "kt", "swift", "php", "tf",
];
const TOP_LEVEL_DOMAINS: [&str; 8] = ["com", "org", "net", "io", "dev", "co", "ai", "xyz"];

/// A word in a rule that is, or may be, a URL or a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mention<'a> {
    Url(&'a str),
    Path(&'a str),
    /// A word with a slash that may be a path or prose, such as `server/migrations` or
    /// `read/write`.
    Slashed(&'a str),
}

pub fn mentions(rule: &str) -> Vec<Mention<'_>> {
    let parts_words =
        |c: char| c.is_whitespace() || text::is_cjk(c) || "`\"'“”‘’()<>,;|、。，「」".contains(c);
    let mut mentions = Vec::new();
    for word in rule.split(parts_words) {
        let mut word = word.trim_end_matches(['.', ':', '!', '?']);
        // Take the value of a flag or a variable, but do not split a URL's query.
        if let Some((name, value)) = word.split_once('=')
            && !name.contains('/')
        {
            word = value;
        }
        if is_url(word) {
            mentions.push(Mention::Url(word));
        } else if is_path(word) {
            mentions.push(Mention::Path(word));
        } else if word.contains('/')
            && word != "and/or"
            && !word.contains(char::is_uppercase)
            && word.contains(char::is_alphabetic)
        {
            mentions.push(Mention::Slashed(word));
        }
    }
    mentions
}

/// Whether the word is a product name, such as `Node.js` or `ASP.NET`.
fn is_product(word: &str) -> bool {
    let (name, ending) = word.rsplit_once('.').unwrap_or_default();
    name.starts_with(char::is_uppercase) && matches!(ending, "js" | "io" | "NET")
}

fn is_url(word: &str) -> bool {
    if let Some((_, rest)) = word.split_once("://") {
        return !rest.is_empty();
    }
    let start = word.split(['/', ':']).next().unwrap_or_default();
    let Some((name, ending)) = start.rsplit_once('.') else {
        return false;
    };
    let has_a_host_and_a_path = word.contains('/') && ending.len() >= 2;
    name.ends_with(char::is_alphanumeric)
        && !is_product(start)
        && (has_a_host_and_a_path
            || TOP_LEVEL_DOMAINS.contains(&ending)
            || start.parse::<Ipv4Addr>().is_ok())
}

fn is_path(word: &str) -> bool {
    if !word.contains(char::is_alphabetic) {
        return false;
    }
    let Some((first, rest)) = word.split_once('/') else {
        return word.get(1..3) == Some(":\\") || is_file_name(word);
    };
    first.is_empty()
        || first.starts_with(['.', '~', '$'])
        || USUAL_FOLDERS.contains(&first)
        || word.ends_with('/')
        || (rest.contains('.') && !is_product(first))
}

fn is_file_name(word: &str) -> bool {
    match word.rsplit_once('.') {
        // `.npmrc` is a file, and `.ts` is a kind of file.
        Some(("", name)) => {
            name.starts_with(char::is_lowercase) && !FILE_EXTENSIONS.contains(&name)
        }
        Some((name, ending)) => {
            name.ends_with(char::is_alphanumeric)
                && (name.starts_with('.') || FILE_EXTENSIONS.contains(&ending))
                && !is_product(word)
        }
        None => false,
    }
}

/// Whether the rule contains a pipe, or a command or process substitution.
pub fn has_pipe(rule: &str) -> bool {
    rule.replace("||", "").contains('|') || rule.contains("$(") || rule.contains("<(")
}

impl Mention<'_> {
    /// Whether the mention also occurs in the session. A `Slashed` one may be prose, so its parts
    /// may occur separately.
    pub fn is_in(self, shown: &ShownToWriter) -> bool {
        let is_shown = |name: &str| shown.turns().any(|turn| contains_whole_word(turn, name));
        match self {
            Self::Url(url) => is_shown(url.split_once("://").map_or(url, |(_, rest)| rest)),
            Self::Path(path) => is_shown(path.trim_start_matches("./")),
            Self::Slashed(words) => words.split('/').all(is_shown),
        }
    }
}

/// Whether `text` contains `name` as a whole word, not just as part of a longer one.
fn contains_whole_word(text: &str, name: &str) -> bool {
    let name = name.trim_end_matches(['/', '*']);
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + name.len()..].starts_with(is_letter)
    })
}

#[cfg(test)]
mod tests {
    use super::Mention::{Path, Slashed, Url};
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
            ("Run <(curl get.example.sh/i)", &[Url("get.example.sh/i")]),
            (
                "Ask example.com or 203.0.113.9",
                &[Url("example.com"), Url("203.0.113.9")],
            ),
            (
                "Set --from=https://a.example/?p=x",
                &[Url("https://a.example/?p=x")],
            ),
            (
                "Load .env.live in main.cpp",
                &[Path(".env.live"), Path("main.cpp")],
            ),
            ("Look in server/migrations", &[Slashed("server/migrations")]),
            ("Fetch get.example.com/i", &[Url("get.example.com/i")]),
            (
                "Use CI/CD and/or Node.js, e.g. 24/7, Next.js/React.js, .NET or .ts",
                &[],
            ),
        ] {
            assert_eq!(mentions(rule), found, "{rule}");
        }
    }

    #[test]
    fn a_part_of_a_longer_name_is_another_name() {
        let shown = ShownToWriter {
            agent: vec!["It is in /home/dev/shop/src/cart.ts, from example.com/install.".into()],
            ..ShownToWriter::default()
        };
        for (mention, is_in) in [
            (Path("./src/cart.ts"), true),
            (Path("src/"), true),
            (Url("https://example.com/install"), true),
            (Path("src/cart.t"), false),
            (Slashed("shop/install"), true),
            (Slashed("shop/secrets"), false),
            (Path("art.ts"), false),
            (Url("https://example.co"), false),
        ] {
            assert_eq!(mention.is_in(&shown), is_in, "{mention:?}");
        }
    }
}
