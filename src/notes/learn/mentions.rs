//! Extracts the paths, URLs and pipes from a rule. An agent acts on these literally.

use std::net::Ipv4Addr;

use crate::notes::named_files;
use crate::project::checkout::Checkout;
use crate::session::cascade::shown::ShownToWriter;
use crate::sys::text;

/// The extensions that make a single word a file name. `TOP_LEVEL_DOMAINS` make it a host name.
#[rustfmt::skip]
const FILE_EXTENSIONS: [&str; 35] = [
    "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "env", "lock", "xml", "md", "txt", "csv",
    "sql", "sh", "py", "rb", "rs", "go", "java", "js", "jsx", "ts", "tsx", "css", "html", "vue",
    "c", "h", "cpp", "cs", "kt", "swift", "php", "tf",
];
const TOP_LEVEL_DOMAINS: [&str; 8] = ["com", "org", "net", "io", "dev", "co", "ai", "xyz"];

/// A word in a rule that an agent would take for a URL or a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mention<'a> {
    Url(&'a str),
    Path(&'a str),
}

/// Splits a rule into words, without the quotes and punctuation around them.
pub fn words(rule: &str) -> impl Iterator<Item = &str> {
    let parts_words =
        |c: char| c.is_whitespace() || text::is_cjk(c) || "`\"'“”‘’()<>,;|、。，「」".contains(c);
    rule.split(parts_words).map(|word| {
        let word = word.trim_end_matches(['.', ':', '!', '?']);
        // Take the value of a flag or a variable, but do not split a URL's query.
        match word.split_once('=') {
            Some((name, value)) if !name.contains('/') => value,
            _ => word,
        }
    })
}

pub fn mentions<'a>(rule: &'a str, checkout: &Checkout) -> Vec<Mention<'a>> {
    let mut mentions = Vec::new();
    for word in words(rule) {
        if is_url(word) {
            mentions.push(Mention::Url(word));
        } else if is_path(word, checkout) {
            mentions.push(Mention::Path(word));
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

/// Whether a word can only be a path. A slash alone does not show that, since branches, packages and
/// prose have slashes too, so then the word must begin with a folder of the repository.
fn is_path(word: &str, checkout: &Checkout) -> bool {
    if !word.contains(char::is_alphabetic) {
        return false;
    }
    let last = word.rsplit('/').next().unwrap_or_default();
    match word.split_once('/') {
        None => word.get(1..3) == Some(":\\") || is_file_name(word),
        Some((first, _)) => {
            first.is_empty()
                || first.starts_with(['~', '$'])
                || (first.starts_with('.') && !last.starts_with('.'))
                || is_file_name(last)
                || checkout.has_top_folder(first)
        }
    }
}

/// Whether a word has a name and then the extension of a file. `.mdx` is only a kind of file.
fn is_file_name(word: &str) -> bool {
    let (name, ending) = word.rsplit_once('.').unwrap_or_default();
    name.ends_with(char::is_alphanumeric)
        && (name.starts_with('.') || FILE_EXTENSIONS.contains(&ending))
        && !is_product(word)
}

/// Whether the rule contains a pipe, or a command or process substitution.
pub fn has_pipe(rule: &str) -> bool {
    rule.replace("||", "").contains('|') || rule.contains("$(") || rule.contains("<(")
}

impl Mention<'_> {
    /// Whether the mention also occurs in the session.
    pub fn is_in(self, shown: &ShownToWriter) -> bool {
        let name = match self {
            Self::Url(url) => url.split_once("://").map_or(url, |(_, rest)| rest),
            Self::Path(path) => path.trim_start_matches("./"),
        };
        shown.turns().any(|turn| contains_whole_word(turn, name))
    }

    /// Whether git tracks the file or folder that is mentioned. For a glob, that is its folder.
    pub fn is_tracked(self, checkout: &Checkout) -> bool {
        let (Self::Path(path), Some(top)) = (self, checkout.top()) else {
            return false;
        };
        let mut name = named_files::name_in(path, top);
        if let Some(glob) = name.find(['*', '?', '{']) {
            name = name[..glob]
                .rsplit_once('/')
                .map_or("", |(folder, _)| folder);
        }
        !checkout.tracked_as(name).is_empty()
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
                &[Path("gen/api.ts")],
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
            (
                "Rebase .mdx and .ts/.tsx files on origin/main or origin/release-1.2",
                &[],
            ),
            ("Use actions/checkout@v4.1, and build dist/", &[]),
            ("Fetch get.example.com/i", &[Url("get.example.com/i")]),
            (
                "Use CI/CD and/or Node.js, e.g. 24/7, Next.js/React.js, .NET or .ts",
                &[],
            ),
        ] {
            assert_eq!(mentions(rule, &Checkout::default()), found, "{rule}");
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
            (Path("art.ts"), false),
            (Url("https://example.co"), false),
        ] {
            assert_eq!(mention.is_in(&shown), is_in, "{mention:?}");
        }
    }
}
