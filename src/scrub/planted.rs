//! Tests that plant random values in the syntaxes that users paste, and measure how many are
//! removed.

use std::ops::RangeInclusive;

use super::Scrubber;

const VALUES_PER_SYNTAX: usize = 120;

/// The templates to test. `§` marks where the value goes.
const SYNTAXES: &[&str] = &[
    // Shells and commands
    "export STORE_API_KEY=§",
    "DB_PASSWORD=§ ./migrate up",
    "SECRETKEY=§",
    "set -gx DEPLOY_TOKEN §",
    "setenv MAIL_PASSWORD §",
    "$env:BUILD_TOKEN = '§'",
    "setx SIGNING_SECRET \"§\"",
    "ConvertTo-SecureString '§' -AsPlainText # the admin password",
    "backup --user ops --password § --all",
    "uploader --api-key § report.csv",
    "mysql -h db1 -u shop -p§ orders",
    "redis-cli -h cache -a § ping",
    "sshpass -p '§' ssh deploy@box",
    "docker login -u robot -p § registry.example",
    "echo § | docker login --password-stdin",
    "curl -u robot:§ https://ci.example/job",
    "kubectl create secret generic db --from-literal=dsn=§",
    "gh secret set RELEASE --body \"§\"",
    "aws configure set aws_secret_access_key §",
    "AWS Secret Access Key [None]: §",
    "npm config set //npm.example/:_authToken §",
    "vault login §",
    // Languages
    "const apiKey: string = \"§\";",
    "static TOKEN: &str = \"§\";",
    "var secret []byte = []byte(\"§\")",
    "private static final String PASSWORD = \"§\";",
    "#define WIFI_PSK \"§\"",
    "os.environ.setdefault('SECRET_KEY', '§')",
    "client.setToken(\"§\");",
    "ftp.login('reports', '§')",
    "new Credentials(\"shop\", \"§\")",
    "jwt.sign(payload, '§') // signing key",
    "define('AUTH_SALT', '§');",
    "(def api-token \"§\")",
    "config :shop, secret_key_base: \"§\"",
    "password <- \"§\"",
    "Dim dbPassword As String = \"§\"",
    "headers.put(\"X-Api-Key\", \"§\");",
    // Config files
    "- name: DB_PASSWORD\n  value: §",
    "{\"name\": \"SERVICE_TOKEN\", \"value\": \"§\"}",
    "client_secret: >-\n  §",
    "<password>§</password>",
    "<add key=\"MailPassword\" value=\"§\" />",
    "<key>APIToken</key>\n<string>§</string>",
    "machine files.example login robot password §",
    "requirepass §",
    "db.example:5432:orders:shop:§",
    "ENV LICENSE_KEY §",
    "variable \"db_password\" {\n  default = \"§\"\n}",
    "proxy_set_header X-Auth-Token §;",
    "Server=db;User Id=shop;Pwd=§;Encrypt=true",
    "user,password\nrobot,§",
    "spring.mail.password §",
    "amqp://worker:§@queue.example/jobs",
    "smtp://mailer@shop.example:§@mail.example:587",
    // SQL
    "CREATE USER shop WITH PASSWORD '§';",
    "ALTER USER 'shop'@'%' IDENTIFIED BY '§';",
    "INSERT INTO accounts (name, api_key) VALUES ('robot', '§');",
    "UPDATE hooks SET secret = N'§' WHERE live;",
    // Headers and URLs
    "Authorization: Token §",
    "Authorization: Bearer 12|§",
    "PRIVATE-TOKEN: §",
    "Cookie: theme=dark; session=§",
    "GET /export?format=csv&access_token=§ HTTP/1.1",
    "next=%2Fhome%3Ftoken%3D§",
    "{\\\"log\\\":\\\"retrying\\ntoken\\t§\\\"}",
    "curl -H 'Cookie: lang=en; _shop=§' https://shop.example",
    "curl -s https://shop.example \\\n  -b 'lang=en; _shop=§'",
    // Markdown
    "| service | password |\n|---|---|\n| mail | § |",
    "**API key** `§`",
    "The token:\n\n```\n§\n```",
    "- staging secret → §",
    "API key\nCreated just now\n§",
    // Prose
    "my password is §, please do not commit it",
    "The key for the staging cluster is now §.",
    "use § as the token",
    "§ is the new admin password",
    "I rotated the credentials (§) this morning",
    "das Passwort lautet §",
    "数据库密码是§，别提交",
    "トークンは § です",
];

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";

const HEX: &[&str] = &[DIGITS, "abcdef"];
const ALPHANUMERIC: &[&str] = &[LOWER, UPPER, DIGITS];

/// Syntaxes whose values have an alphabet and a length of their own.
const SHAPES: &[(&str, &[&str], RangeInclusive<usize>)] = &[
    ("JWT_SECRET=§", &[DIGITS], 8..=32),
    ("DB_PASSWORD=§", &[DIGITS], 6..=12),
    ("MYSQL_ROOT_PASSWORD=§ ./up", &[LOWER], 6..=10),
    ("password = \"a§\"", &[LOWER, "    "], 12..=30),
    (
        "API key\nProduction\n§-e29b-41d4-a716-446655440000",
        HEX,
        8..=8,
    ),
    ("AGE-SECRET-KEY-1§", &[UPPER, DIGITS], 58..=58),
    ("curl -H 'Cookie: sid=§' https://shop.example", HEX, 32..=32),
    ("curl -b 'sid=§' https://shop.example", HEX, 32..=32),
    ("localhost:5432:orders:shop:§", &[LOWER, DIGITS], 6..=10),
    (
        "CREATE USER shop WITH PASSWORD '§';",
        &[LOWER, DIGITS],
        6..=10,
    ),
    ("<password>§</password>", &[LOWER, DIGITS], 6..=10),
    (
        "machine files.example\nlogin robot\npassword §",
        &[LOWER, DIGITS],
        6..=10,
    ),
    ("try lin_api_§ now", ALPHANUMERIC, 40..=40),
    ("try sbp_§ now", HEX, 40..=40),
    ("try ATATT3x§ now", &[LOWER, UPPER, DIGITS, "-_"], 185..=185),
    ("try dapi§ now", HEX, 32..=32),
    ("try ntn_§ now", ALPHANUMERIC, 46..=46),
    ("try secret_§ now", ALPHANUMERIC, 43..=43),
];

fn alphabets() -> [String; 8] {
    [
        [LOWER, UPPER, DIGITS].concat(),
        [LOWER, UPPER, DIGITS, "+/"].concat(),
        [LOWER, UPPER, DIGITS, "-_"].concat(),
        [LOWER, UPPER, DIGITS, "!#$%&*,;@^"].concat(),
        [LOWER, UPPER].concat(),
        [LOWER, DIGITS].concat(),
        [UPPER, DIGITS].concat(),
        [DIGITS, "abcdef"].concat(),
    ]
}

fn random_value(alphabet: &str, length: usize, random: &mut fastrand::Rng) -> String {
    let mut value = String::new();
    for _ in 0..length {
        value.push(alphabet.as_bytes()[random.usize(..alphabet.len())].into());
    }
    value
}

/// Whether `value` was removed: no six consecutive characters of it remain in `cleaned`.
fn is_removed(value: &str, cleaned: &str) -> bool {
    (6..=value.len()).all(|end| !cleaned.contains(&value[end - 6..end]))
}

fn share_removed(syntax: &str, lengths: RangeInclusive<usize>, seed: u64) -> f64 {
    share_removed_of(syntax, &alphabets(), lengths, seed)
}

fn share_removed_of(
    syntax: &str,
    alphabets: &[String],
    lengths: RangeInclusive<usize>,
    seed: u64,
) -> f64 {
    let scrubber = Scrubber::new(&[]);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut removed = 0;
    for alphabet in alphabets.iter().cycle().take(VALUES_PER_SYNTAX) {
        let value = random_value(alphabet, random.usize(lengths.clone()), &mut random);
        if is_removed(&value, &scrubber.clean(&syntax.replace('§', &value))) {
            removed += 1;
        }
    }
    f64::from(removed) / VALUES_PER_SYNTAX as f64
}

#[test]
fn random_values_are_removed_whatever_the_syntax() {
    assert!(SYNTAXES.len() >= 60);
    let mut sum = 0.0;
    for (seed, syntax) in (0..).zip(SYNTAXES) {
        let share = share_removed(syntax, 20..=40, seed);
        assert!(share >= 0.85, "{share} of {syntax}");
        sum += share;
    }
    for (seed, (syntax, alphabet, lengths)) in (100..).zip(SHAPES) {
        let share = share_removed_of(syntax, &[alphabet.concat()], lengths.clone(), seed);
        assert!(share >= 0.95, "{share} of {syntax}");
        sum += share;
    }
    let count = SYNTAXES.len() + SHAPES.len();
    let share = sum / count as f64;
    println!("{share:.4} removed in {count} syntaxes");
    assert!(share >= 0.99, "{share}");
}

#[test]
fn shorter_passwords_are_removed_where_the_syntax_is_plain() {
    for syntax in ["DB_PASSWORD=§", "postgres://shop:§@db.example/orders"] {
        let share = share_removed(syntax, 12..=19, 1);
        assert!(share >= 0.95, "{share} of {syntax}");
    }
}
