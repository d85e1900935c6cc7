//! Tests of secret redaction and of the removal of private spans.

use super::*;

fn clean(text: &str) -> String {
    Scrubber::new(&[]).clean(text)
}

#[test]
fn every_rule_holds_its_samples_alone_and_inside_other_text() {
    // A scrubber switches to the Aho-Corasick searcher after a long text, so test both searches.
    let after_long_text = Scrubber::new(&[]);
    after_long_text.clean(&"word ".repeat(SHORT_TEXT_BYTES));
    holds_its_samples(&after_long_text);
    holds_its_samples(&Scrubber::new(&[]));
}

fn holds_its_samples(scrubber: &Scrubber) {
    assert_eq!(
        built_in_tables().count(),
        BUILT_IN.matches("[[secret]]\n").count()
    );
    for table in built_in_tables() {
        let rule = built_in_rule(table);
        assert_eq!(keywords_in(table), rule.keywords);
        assert!(
            !rule.matches.is_empty() && !rule.ignores.is_empty(),
            "{} needs samples",
            rule.class
        );
        for sample in &rule.matches {
            for text in [
                sample.clone(),
                format!("try ({sample}) now"),
                format!("密钥是{sample}，别提交"),
            ] {
                let cleaned = scrubber.clean(&text);
                assert!(
                    cleaned.contains(&format!("<REDACTED:{}>", rule.class)),
                    "{text} gave {cleaned}"
                );
                assert_eq!(
                    scrubber.clean(&cleaned),
                    cleaned,
                    "scrubbing twice changes nothing"
                );
            }
        }
        for sample in &rule.ignores {
            assert_eq!(&scrubber.clean(sample), sample);
        }
    }
}

#[test]
fn generic_secrets_lose_their_value_and_keep_name_and_quotes() {
    for (before, value, after) in [
        ("DB_PASSWORD=", "hunter2hunter2x", ""),
        ("DB_PASSWORD=", "Tr1cky&3", ""),
        (
            "SECRET_KEY = '",
            "django-insecure-k#9(x!2m$q@7v^p)w*4z",
            "'",
        ),
        ("--password ", "FDu$teot#*FxCKanaeTZ", ""),
        ("login robot password ", "x7Kq2Zp9Vb4Nw8", ""),
        ("PGPASSWORD=", "correct-horse-42", " psql"),
        ("apiKey: '", "a1b2c3d4e5f6g7", "',"),
        ("{\"client_secret\": \"", "Zq8,vN2;mK5&xW9p", "\"}"),
        ("{\\\"authToken\\\":\\\"", "9f8e7d6c5b4a39281706", "\\\"}"),
        (
            "aws_secret_access_key = ",
            "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
            "",
        ),
        (
            "token=",
            "394f81fab87f71aa8938d91ff7a067c524ff344b",
            "&page=2",
        ),
        ("--api-key=", "QwErTyUiOpAsDfGhJkLzXcVb", "."),
        (
            "session_token := \"",
            "550e8400-e29b-41d4-a716-446655440000",
            "\"",
        ),
        ("password: ", "P@ssw0rd!2026x", "，别提交"),
        ("JWT_SECRET=", "48151623", ""),
        ("db_password: ", "9041", ""),
        ("SECRETKEY=", "a1b2c3d4e5f6g7", ""),
        ("PGPASSWORD=", "sesame", " psql"),
        ("password = \"", "blue horse at noon", "\""),
        ("{'passphrase': '", "über alle Berge", "'}"),
        ("JWT_SECRET=\"", "blue horse at noon", "\""),
        ("API key\n\n", "550e8400-e29b-41d4-a716-446655440000", "\n"),
    ] {
        assert_eq!(
            clean(&format!("{before}{value}{after}")),
            format!("{before}<REDACTED:generic_secret>{after}")
        );
    }
}

#[test]
fn ordinary_values_survive() {
    for text in [
        "max_token=1234567890123",
        "PASSWORD_LENGTH=1024 pass: 12345",
        "DB_PASSWORD=$SECRET DB_PASSWORD=... USE_PASSWORD=true DB_PASSWORD=your_password",
        "password: \"Enter your password\", password: '', password: \"********\"",
        "key_file=/home/dev/.ssh/id_ed25519",
        "secret: ./config/prod2/secrets.yaml",
        "api_key = OPENAI_API_KEY_V2",
        "api_key = $STRIPE_API_KEY_2",
        "cache_key: user-profile-page-v2",
        "token = fetchAccessToken2(user)",
        "auth: settings.oauth2Provider",
        "key_insight: Base64EncodedValues2",
        "auth: dev.team2@example.com",
        "cache_key: 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "monkey=a1b2c3d4e5f6g7 author: a1b2c3d4e5f6g7",
        "auth_url: https://login.example.com/oauth2/v2",
        "key: checkout.step2b.title",
        "token: ERC20Upgradeable",
        "token: Option<RefreshToken>",
        "password: form.step2.password",
        "the token is parsed by XMLHttpRequestV2Adapter in src/cmd/gw/db_mgr.go",
        "keys are cached in /tmp/build-x7Kq2Zp9Vb4Nw8Rj/cache",
        "the auth bundle is main.x7Kq2Zp9Vb4Nw8Rj.js",
        "the key is built for x86_64-pc-k8s-v1-e2e-i18n-s3",
        "a token must match ^[A-Za-z0-9_-]{20,}$",
        "token refresh broke in commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "Fix the token\n394f81fab87f71aa8938d91ff7a067c524ff344b Rotate the key",
        "auth failed, request id req_x7Kq2Zp9Vb4Nw8Rj3Td6",
        "a random x7Kq2Zp9Vb4Nw8Rj3Td6 that nothing names",
        "a talk on tokens: https://vid.example/x7Kq2Zp9Vb4Nw8Rj",
        "the token was fixed in 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "primary key 550e8400-e29b-41d4-a716-446655440000 is there twice",
        "sort key: 2026-01-15T09:30:45Z",
        "password: required|min:8|max:64",
        "all pass, commit 3f9a1c7e5b2d",
        "never strip the `<system-reminder>` tag, and keep tabs",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn tags_nest_ignore_case_and_take_attributes() {
    assert_eq!(
        clean("a <PRIVATE why=\"x\">b <private>c</private> d</Private > e"),
        "a [private content removed] e"
    );
    assert_eq!(
        clean("a <private>never closed"),
        "a [private content removed]"
    );
    assert_eq!(
        clean(
            "a<system-reminder>use <private> tags</system-reminder>b<reflect-private>c</reflect-private>"
        ),
        "ab"
    );
    assert_eq!(clean("a <persisted-output>never closed"), "a ");
    assert_eq!(
        clean("<privateer> a < b <private /> c"),
        "<privateer> a < b <private /> c"
    );
}

#[test]
fn a_private_span_runs_on_into_later_turns() {
    let mut open = tags::OpenSpans::default();
    let turns = ["a <system-reminder> <private>b", "c", "d</private> e"];
    assert_eq!(turns.map(|turn| open.strip(turn, &mut 0)), ["a ", "", " e"]);
}

#[test]
fn a_known_token_is_found_after_an_escape_or_an_underscore() {
    let token = concat!("ghp", "_Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j");
    for (before, after) in [
        (r"one\n", r"\ntwo"),
        (r"one\t", ""),
        ("see _", "_ here"),
        ("next%3D", "%26page"),
        (r"next\u003d", ""),
    ] {
        assert_eq!(
            clean(&format!("{before}{token}{after}")),
            format!("{before}<REDACTED:github_token>{after}")
        );
    }
}

#[test]
fn a_types_name_opens_no_span() {
    for text in [
        "fn load() -> PKey<Private> { todo!() }",
        "Rsa::<Private>::new()",
    ] {
        assert_eq!(clean(text), text);
    }
    assert_eq!(
        clean("<private>a PKey<Private></private> b"),
        "[private content removed] b"
    );
    for text in ["pin<private>1234", "pin<Private>1234</Private>"] {
        assert_eq!(clean(text), "pin[private content removed]");
    }
}
