//! Classifies names and words by whether they suggest that a nearby value is a secret.

/// What a word suggests about a value near it. Variants are ordered strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameClass {
    Password,
    Secret,
    /// The word refers to a secret about as often as to something else.
    Hint,
    /// The value is an id or a hash.
    Public,
    Neutral,
}

/// Suffixes that count at the end of any name, since `PGPASSWORD` and `APIToken` cannot be split
/// into words.
const SECRET_SUFFIXES: [(&str, NameClass); 15] = [
    ("password", NameClass::Password),
    ("passwd", NameClass::Password),
    ("passphrase", NameClass::Password),
    ("sshpass", NameClass::Password),
    ("secret", NameClass::Secret),
    ("token", NameClass::Secret),
    ("apikey", NameClass::Secret),
    ("secretkey", NameClass::Secret),
    ("accesskey", NameClass::Secret),
    ("privatekey", NameClass::Secret),
    ("authkey", NameClass::Secret),
    ("masterkey", NameClass::Secret),
    ("signingkey", NameClass::Secret),
    ("encryptionkey", NameClass::Secret),
    ("licensekey", NameClass::Secret),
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
const NON_ASCII_NAMES: [&str; 14] = [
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
pub fn classify(name: &str) -> NameClass {
    let lower = name.to_ascii_lowercase();
    for (ending, meaning) in SECRET_SUFFIXES {
        if lower.ends_with(ending) {
            return meaning;
        }
    }
    let mut strongest = NameClass::Neutral;
    let mut previous = "";
    let mut start = 0;
    for part in name.as_bytes().chunk_by(is_same_part) {
        if part[0].is_ascii_alphabetic() {
            let word = &lower[start..start + part.len()];
            let is_public_key = word == "key" && PUBLIC_KEYS.contains(&previous);
            let meaning = if is_public_key {
                NameClass::Public
            } else {
                classify_word(word)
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
pub fn classify_strictly(name: &str) -> NameClass {
    let mut joined = name.to_ascii_lowercase();
    joined.retain(|c| c.is_ascii_alphabetic());
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    if ends_with(&["passcode", "dbpass", "dbpwd"]) {
        return NameClass::Password;
    }
    if joined.ends_with("token") && !ends_with(&["apitoken", "authtoken", "accesstoken"]) {
        return NameClass::Neutral;
    }
    let known = SECRET_SUFFIXES
        .iter()
        .find(|(ending, _)| joined.ends_with(ending));
    known.map_or(NameClass::Neutral, |(_, meaning)| *meaning)
}

fn is_same_part(left: &u8, right: &u8) -> bool {
    left.is_ascii_alphabetic()
        && right.is_ascii_alphabetic()
        && !(left.is_ascii_lowercase() && right.is_ascii_uppercase())
}

#[rustfmt::skip]
fn classify_word(word: &str) -> NameClass {
    match word {
        "password" | "passwords" | "passwd" | "pwd" | "pw" | "pass" | "passphrase" | "passcode"
        | "passwort" | "kennwort" | "senha" | "passe" | "requirepass" | "storepass" | "keypass"
        => NameClass::Password,
        "secret" | "secrets" | "token" | "key" | "apikey" | "credential" | "credentials" | "creds"
        | "auth" | "psk" | "pat" | "clave"
        => NameClass::Secret,
        "keys" | "tokens" | "authorization" | "authenticate" | "bearer" | "login" | "identified"
        | "cookie" | "sig" | "signature" | "hmac" | "salt" | "sk"
        // Programs that take a password after a flag of one letter.
        | "mysql" | "mysqldump" | "mongosh" | "redis" | "sqlcmd" | "sqlplus" | "ldapsearch"
        => NameClass::Hint,
        "commit" | "commits" | "sha" | "md" | "hash" | "digest" | "checksum" | "integrity" | "etag"
        | "fingerprint" | "rev" | "revision" | "id" | "ids" | "uuid" | "guid" | "req" | "msg"
        | "toolu" | "trace" | "checkpoint" | "branch" | "instance" | "pod" | "container"
        => NameClass::Public,
        _ => NameClass::Neutral,
    }
}

/// Whether `text` contains a non-ASCII word for a secret.
pub fn has_non_ascii_name(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let text = text.to_lowercase();
    NON_ASCII_NAMES.iter().any(|name| text.contains(name))
}
