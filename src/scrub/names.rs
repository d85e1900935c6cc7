//! Classifies names and words by whether they suggest that a nearby value is a secret.

/// What a word suggests about a value near it. Variants are ordered strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Password,
    Secret,
    /// The word refers to a secret about as often as to something else.
    Hint,
    /// The value is an id or a hash.
    Public,
    Nothing,
}

/// Suffixes that count at the end of any name, since `PGPASSWORD` and `APIToken` cannot be split
/// into words.
const ENDINGS: [(&str, Meaning); 15] = [
    ("password", Meaning::Password),
    ("passwd", Meaning::Password),
    ("passphrase", Meaning::Password),
    ("sshpass", Meaning::Password),
    ("secret", Meaning::Secret),
    ("token", Meaning::Secret),
    ("apikey", Meaning::Secret),
    ("secretkey", Meaning::Secret),
    ("accesskey", Meaning::Secret),
    ("privatekey", Meaning::Secret),
    ("authkey", Meaning::Secret),
    ("masterkey", Meaning::Secret),
    ("signingkey", Meaning::Secret),
    ("encryptionkey", Meaning::Secret),
    ("licensekey", Meaning::Secret),
];

/// Words that make a following "key" harmless, as in "public key" or "cache key".
pub const PUBLIC_KEYS: [&str; 7] = [
    "public",
    "cache",
    "primary",
    "foreign",
    "partition",
    "idempotency",
    "sort",
];

/// Non-ASCII words for secrets, in lower case. They are matched as substrings, since several of
/// these scripts have no spaces between words.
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

/// Classifies a name in snake, kebab or camel case by its strongest part.
pub fn meaning(name: &str) -> Meaning {
    let lower = name.to_ascii_lowercase();
    for (ending, meaning) in ENDINGS {
        if lower.ends_with(ending) {
            return meaning;
        }
    }
    let mut strongest = Meaning::Nothing;
    let mut previous = "";
    let mut start = 0;
    for part in name.as_bytes().chunk_by(is_same_part) {
        if part[0].is_ascii_alphabetic() {
            let word = &lower[start..start + part.len()];
            let is_public_key = word == "key" && PUBLIC_KEYS.contains(&previous);
            let meaning = if is_public_key {
                Meaning::Public
            } else {
                meaning_of_word(word)
            };
            strongest = strongest.min(meaning);
            previous = word;
        }
        start += part.len();
    }
    strongest
}

/// Classifies a name by its suffix, accepting only suffixes that leave no doubt. `token`, `key` and
/// `pass` alone have other uses, and `PASSWORD_LENGTH` does not hold a password.
pub fn certain_meaning(name: &str) -> Meaning {
    let mut joined = name.to_ascii_lowercase();
    joined.retain(|c| c.is_ascii_alphabetic());
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    if ends_with(&["passcode", "dbpass", "dbpwd"]) {
        return Meaning::Password;
    }
    if joined.ends_with("token") && !ends_with(&["apitoken", "authtoken", "accesstoken"]) {
        return Meaning::Nothing;
    }
    let known = ENDINGS.iter().find(|(ending, _)| joined.ends_with(ending));
    known.map_or(Meaning::Nothing, |(_, meaning)| *meaning)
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
        | "cookie" | "sig" | "signature" | "hmac" | "salt" | "sk"
        // Programs that take a password after a flag of one letter.
        | "mysql" | "mysqldump" | "mongosh" | "redis" | "sqlcmd" | "sqlplus" | "ldapsearch"
        => Meaning::Hint,
        "commit" | "commits" | "sha" | "md" | "hash" | "digest" | "checksum" | "integrity" | "etag"
        | "fingerprint" | "rev" | "revision" | "id" | "ids" | "uuid" | "guid" | "req" | "msg"
        | "toolu" | "trace" | "checkpoint" | "branch" | "instance" | "pod" | "container"
        => Meaning::Public,
        _ => Meaning::Nothing,
    }
}

/// Whether `text` contains a non-ASCII word for a secret.
pub fn has_foreign_name(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let text = text.to_lowercase();
    OTHER_SCRIPTS.iter().any(|name| text.contains(name))
}
