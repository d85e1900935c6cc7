//! The words that say what a value is.

/// What a word says of a value that stands near it.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Password,
    Secret,
    /// It is often about a secret, and as often about something else.
    Hint,
    /// The value is an id or a hash.
    Public,
    Nothing,
}

/// These count at the end of any word, since `PGPASSWORD` and `APIToken` have no seam to split at.
const ENDINGS: [(&str, Meaning); 6] = [
    ("password", Meaning::Password),
    ("passwd", Meaning::Password),
    ("sshpass", Meaning::Password),
    ("secret", Meaning::Secret),
    ("token", Meaning::Secret),
    ("apikey", Meaning::Secret),
];

/// These kinds of key open nothing.
const PUBLIC_KEYS: [&str; 7] = [
    "public",
    "cache",
    "primary",
    "foreign",
    "partition",
    "idempotency",
    "sort",
];

/// Names beyond ASCII, in lower case. Several of their scripts have no spaces to find words by.
const OTHER_SCRIPTS: [&str; 14] = [
    "密码",
    "密碼",
    "密钥",
    "密鑰",
    "令牌",
    "口令",
    "パスワード",
    "トークン",
    "キー",
    "비밀번호",
    "토큰",
    "пароль",
    "токен",
    "contraseña",
];

/// The meaning of a name in snake, kebab or camel case: that of its strongest part.
pub fn meaning(name: &str) -> Meaning {
    let name = name.as_bytes();
    for (ending, meaning) in ENDINGS {
        let end = &name[name.len().saturating_sub(ending.len())..];
        if end.eq_ignore_ascii_case(ending.as_bytes()) {
            return meaning;
        }
    }
    let mut meanings = Vec::new();
    let mut previous = String::new();
    for part in name.chunk_by(is_same_part) {
        if !part[0].is_ascii_alphabetic() {
            continue;
        }
        let word = String::from_utf8_lossy(part).to_ascii_lowercase();
        if word == "key" && PUBLIC_KEYS.contains(&previous.as_str()) {
            meanings.push(Meaning::Public);
        } else {
            meanings.push(meaning_of_word(&word));
        }
        previous = word;
    }
    let strongest_first = [
        Meaning::Password,
        Meaning::Secret,
        Meaning::Hint,
        Meaning::Public,
    ];
    strongest_first
        .into_iter()
        .find(|meaning| meanings.contains(meaning))
        .unwrap_or(Meaning::Nothing)
}

fn is_same_part(left: &u8, right: &u8) -> bool {
    left.is_ascii_alphabetic()
        && right.is_ascii_alphabetic()
        && !(left.is_ascii_lowercase() && right.is_ascii_uppercase())
}

#[rustfmt::skip]
fn meaning_of_word(word: &str) -> Meaning {
    match word {
        "password" | "passwords" | "passwd" | "pwd" | "pw" | "pass" | "passphrase" | "passcode"
        | "passwort" | "kennwort" | "senha" | "passe" | "requirepass" | "storepass" | "keypass"
        => Meaning::Password,
        "secret" | "secrets" | "token" | "key" | "apikey" | "credential" | "credentials" | "creds"
        | "auth" | "psk" | "pat" | "clave"
        => Meaning::Secret,
        "keys" | "tokens" | "authorization" | "authenticate" | "bearer" | "login" | "identified"
        | "cookie" | "sig" | "signature" | "hmac" | "salt"
        // Programs that take a password after a flag of one letter.
        | "mysql" | "mysqldump" | "mongosh" | "redis" | "sqlcmd" | "sqlplus" | "ldapsearch"
        => Meaning::Hint,
        "commit" | "commits" | "sha" | "md" | "hash" | "digest" | "checksum" | "integrity" | "etag"
        | "fingerprint" | "rev" | "revision" | "id" | "ids" | "uuid" | "guid" | "req" | "msg"
        | "toolu" | "trace" | "checkpoint" | "branch"
        => Meaning::Public,
        _ => Meaning::Nothing,
    }
}

/// Whether a text names a secret in a script or a spelling beyond ASCII.
pub fn has_foreign_name(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let text = text.to_lowercase();
    OTHER_SCRIPTS.iter().any(|name| text.contains(name))
}
