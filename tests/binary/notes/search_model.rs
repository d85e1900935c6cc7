//! The search model. The tests that are ignored need the real one, in the folder `$SEARCH_MODEL`.

use std::fs;
use std::path::PathBuf;

use super::{learn, listed};
use crate::recall::command::assert_meets;
use crate::recall::contexts::{
    ABOUT_MIGRATIONS, MIGRATE, add, crowded_world, prompt, rules, start,
};
use crate::recall::note;
use crate::support::*;

const WEIGHTS: &str = "onnx/model_quantized.onnx";
const TOKENIZER: &str = "tokenizer.json";

const PHOTOS: &str = "Compress photos before uploading them";
/// It has no word in common with that rule.
const ABOUT_PHOTOS: &str = "shrink the pictures, they are too big to send";

fn real_model() -> PathBuf {
    let folder = std::env::var("SEARCH_MODEL").expect("SEARCH_MODEL is set");
    std::path::absolute(folder).unwrap()
}

/// A session that has started, with a copy of the model in `~/model`.
fn model_world() -> World {
    let mut world = crowded_world();
    for name in [WEIGHTS, TOKENIZER] {
        let bytes = fs::read(real_model().join(name)).unwrap();
        write(world.home.join("model").join(name), bytes);
    }
    note(
        &world,
        "photos",
        &format!("rule: {PHOTOS}\nconfidence: low"),
    );
    world
        .tune("SEARCH_MODEL", "~/model")
        .run(&["notes", "reindex"]);
    start(&world, "startup");
    world
}

/// Points the world at a hub on the loopback interface, which has `file` for each name.
fn serve(world: &mut World, file: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) {
    use tiny_http::{Response, Server};
    let server = Server::http("127.0.0.1:0").unwrap();
    world.set("HF_ENDPOINT", &format!("http://{}", server.server_addr()));
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = request
                .url()
                .strip_prefix("/Xenova/all-MiniLM-L6-v2/resolve/");
            let (_, name) = path.and_then(|it| it.split_once('/')).unwrap_or_default();
            let found = file(name);
            let status = if found.is_some() { 200 } else { 404 };
            let response = Response::from_data(found.unwrap_or_default()).with_status_code(status);
            let _ = request.respond(response);
        }
    });
}

#[test]
fn a_download_that_fails_or_is_not_the_model_leaves_nothing() {
    for (served, complaint) in [
        (None, "cannot download tokenizer.json"),
        (Some(b"<html>Log in</html>".to_vec()), "is not the model"),
    ] {
        let mut world = World::new();
        serve(&mut world, move |_| served.clone());
        assert_has(&world.exits(1, &["model", "fetch"]), &[complaint]);
        assert_eq!(fs::read_dir(world.state("models")).unwrap().count(), 0);
    }
}

#[test]
fn a_mirror_gets_no_token_and_one_that_falls_silent_is_given_up_on() {
    use std::io::{BufRead, BufReader, Write};
    for reply in ["", "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"] {
        let mut world = World::new();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        write(world.home.join(".cache/huggingface/token"), "hf_dummy");
        world.set(
            "HF_ENDPOINT",
            &format!("http://{}", listener.local_addr().unwrap()),
        );
        world
            .set("HF_TOKEN", "hf_dummy")
            .set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
        let mirror = std::thread::spawn(move || {
            let (mut connection, _) = listener.accept().unwrap();
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            connection.write_all(reply.as_bytes()).unwrap();
            (request, connection)
        });
        assert_has(
            &world.exits(1, &["model", "fetch"]),
            &["cannot download", "timeout"],
        );
        let (request, _) = mirror.join().unwrap();
        assert_lacks(&request.to_lowercase(), &["hf_dummy", "authorization"]);
    }
}

#[test]
fn a_folder_without_the_model_leaves_words_and_doctor_says_so() {
    let mut world = crowded_world();
    world
        .tune("SEARCH_MODEL", "~/nowhere")
        .run(&["install", "--scheduler", "systemd"]);
    world.run(&["notes", "reindex"]);
    start(&world, "startup");
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    for words in [
        &["recall", "--prompt", "x"][..],
        &["notes", "search", "x"],
        &["notes", "reindex"],
    ] {
        let warning = world.command(words).output().unwrap().stderr;
        assert_has(
            &String::from_utf8(warning).unwrap(),
            &["by words alone", "is missing"],
        );
    }
    assert_has(
        &world.run(&["doctor"]),
        &["by words alone", "is missing", "model fetch"],
    );
}

#[test]
#[ignore = "needs the real model"]
fn real_model_meets_its_targets() {
    assert_meets(&real_model(), [72.0, 40.0, 72.0]);
}

#[test]
#[ignore = "needs the real model"]
fn real_model_is_fetched_once_and_used_from_then_on() {
    let mut world = crowded_world();
    note(
        &world,
        "photos",
        &format!("rule: {PHOTOS}\nconfidence: low"),
    );
    start(&world, "startup");
    assert_eq!(prompt(&world, ABOUT_PHOTOS), "");

    serve(&mut world, |name| fs::read(real_model().join(name)).ok());
    assert_eq!(world.json(&["model", "fetch"])["downloaded"], true);
    assert_eq!(world.json(&["model", "fetch"])["downloaded"], false);
    assert_eq!(prompt(&world, "thanks, that looks good"), "");
    assert_eq!(rules(&prompt(&world, ABOUT_PHOTOS)), [PHOTOS]);
    assert_eq!(listed(&world, &["search", ABOUT_PHOTOS])[0]["id"], "photos");
    world.tune("SEARCH_MODEL", "off");
    assert_eq!(listed(&world, &["search", ABOUT_PHOTOS]).len(), 0);
}

#[test]
#[ignore = "needs the real model"]
fn real_model_knows_each_new_note_and_shows_the_writer_the_closest() {
    let world = model_world();
    let first = |words| listed(&world, &["search", words])[0]["rule"].clone();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(first("currency decimals"), CORRECTION);
    add(&world, "Passwords are hashed with argon2");
    assert_eq!(
        first("login credentials"),
        "Passwords are hashed with argon2"
    );

    learn(&world, "s1", &format!("No, always {ABOUT_PHOTOS}."), &[]);
    assert_has(&world.prompt(), &[PHOTOS]);
}

#[test]
#[ignore = "needs the real model"]
fn real_model_that_is_missing_cut_or_changed_leaves_words() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, &str); 3] = [
        (|bytes| bytes.clear(), "is missing"),
        (|bytes| bytes.truncate(1000), "has 1000 bytes"),
        (|bytes| bytes[500_000] ^= 1, "has been changed"),
    ];
    let world = model_world();
    world.run(&["install", "--scheduler", "systemd"]);
    for name in [WEIGHTS, TOKENIZER] {
        let file = world.home.join("model").join(name);
        let whole = fs::read(&file).unwrap();
        for (damage, said) in damages {
            let mut bytes = whole.clone();
            damage(&mut bytes);
            write(&file, &bytes);
            if bytes.is_empty() {
                fs::remove_file(&file).unwrap();
            }
            start(&world, "clear");
            assert_eq!(prompt(&world, ABOUT_PHOTOS), "", "{name} {said}");
            assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
            assert_has(&world.run(&["doctor"]), &["by words alone", said]);
        }
        write(&file, whole);
        assert_eq!(rules(&prompt(&world, ABOUT_PHOTOS)), [PHOTOS]);
    }
}

#[test]
#[ignore = "needs the real model"]
fn real_model_that_is_late_or_has_damaged_vectors_leaves_the_matching_to_words() {
    let mut world = model_world();
    world
        .set("FAULT_BREAK", "late-model")
        .tune("RECALL_TIMEOUT", 4);
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    assert_has(
        &read(world.state("errors.json")),
        &["search model gave no answer"],
    );

    world.unset("FAULT_BREAK").tune("RECALL_TIMEOUT", 60);
    start(&world, "clear");
    // The vectors' table is the last, and a table's first page is near the start of the file.
    let mut bytes = fs::read(world.state("notes.sqlite")).unwrap();
    bytes[4 * 4096..5 * 4096].fill(7);
    write(world.state("notes.sqlite"), bytes);
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    assert_has(
        &world.exits(1, &["doctor", "--all"]),
        &["by words alone until"],
    );
    world.drain();
    assert_eq!(rules(&prompt(&world, ABOUT_PHOTOS)), [PHOTOS]);
}

#[test]
#[ignore = "needs the real model"]
fn real_model_leaves_other_scripts_to_words() {
    let world = model_world();
    let rule = "金額は必ず整数で保存する";
    note(&world, rule, &format!("rule: {rule}\nconfidence: low"));
    world.run(&["notes", "reindex"]);
    start(&world, "clear");
    assert_eq!(prompt(&world, "今日の天気を教えて"), "");
    assert_eq!(rules(&prompt(&world, "金額を整数で保存して")), [rule]);
}
