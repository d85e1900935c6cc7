//! The command, and who is let in.

use std::net::TcpListener;

use super::client::{exchange, query, request};
use super::*;

#[test]
fn it_prints_the_folder_and_the_address_and_then_a_line_for_each_request() {
    let world = World::new();
    let server = Server::start(&world);
    server.get("recall?prompt=private");
    server.get("live");
    server.post("api/nothing", "");
    let printed = format!("Serving ~/.learnings\nat {}\n", server.url(""));
    assert_eq!(read(world.fake_file("serve.out")), printed);
    assert_eq!(
        read(world.fake_file("serve.err")),
        "GET /recall 200\nPOST /api/nothing 404\n"
    );
}

#[test]
fn the_folder_is_the_flags_then_the_variables() {
    let mut world = World::new();
    for name in ["flag", "variable"] {
        write(
            world.home.join(name).join(format!("documents/{name}.md")),
            "# A rule",
        );
    }
    let by_variable = world.home.join("variable");
    world.set("GLOBAL_LEARNINGS_PATH", by_variable.to_str().unwrap());
    for (flags, id) in [(&["--repo", "flag"][..], "flag"), (&[], "variable")] {
        let server = Server::with_flags(&world, flags);
        assert_eq!(server.get("api/memories").json()[0]["id"], id);
    }
    assert_has(
        &world.exits(2, &["serve", "--repo", "missing"]),
        &["--repo", "missing"],
    );
}

#[test]
fn it_listens_on_a_free_loopback_port_or_says_why_not() {
    let world = World::new();
    for host in ["0.0.0.0", "::", "192.0.2.1", "example.com"] {
        assert_has(
            &world.exits(2, &["serve", "--host", host]),
            &["not a loopback address", "ssh -L"],
        );
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_has(
        &world.exits(1, &["serve", "-p", &port]),
        &["Address already in use", "--port"],
    );
    assert_has(
        &world.run(&["serve", "--help"]),
        &["[default: 8377]", "[default: 127.0.0.1]"],
    );
    assert_eq!(
        Server::with_flags(&world, &["--host", "localhost"])
            .get("")
            .status,
        200
    );
}

#[test]
fn only_a_loopback_host_is_answered() {
    let world = World::new();
    let server = Server::start(&world);
    for start in [
        "GET /",
        "GET /api/memories",
        "GET /app.js",
        "POST /api/compress-queue",
    ] {
        for host in [
            "Host: example.com",
            "Host: localhost.example.com:8377",
            "Other: x",
        ] {
            let reply = request(server.address, start, &[host, "X-Reflect: 1"], "");
            reply.assert_error(403, "forbidden: non-loopback Host");
        }
    }
    for host in [
        "Host: localhost",
        "Host: 127.0.0.1:1",
        "Host: [::1]",
        "Host: [::1]:8377",
    ] {
        assert_eq!(
            request(server.address, "GET /api/stats", &[host], "").status,
            200
        );
    }
}

#[test]
fn a_post_needs_reflects_header_or_our_own_origin() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let before = tree(world.learnings(""));
    let (own, form) = (
        format!("Origin: http://{}", server.address),
        "action=retire&id=a",
    );
    for path in ["api/memories/a/archive", "confirm"] {
        for headers in [&[][..], &["X-Reflect:"]] {
            server
                .send("POST", path, headers, form)
                .assert_error(403, "forbidden: missing X-Reflect header");
        }
        for origin in [
            "Origin: https://example.com",
            "Origin: null",
            "Origin: http://127.0.0.1:1",
        ] {
            let reply = server.send("POST", path, &[origin, "X-Reflect: 1"], form);
            reply.assert_error(403, "forbidden: foreign Origin");
            assert_eq!(reply.header("access-control-allow-origin"), None);
        }
    }
    let without_header = server.send("POST", "api/memories/a/archive", &[&own], "");
    without_header.assert_error(403, "forbidden: missing X-Reflect header");
    let reading = server.send("GET", "api/memories", &["Origin: https://example.com"], "");
    reading.assert_error(403, "forbidden: foreign Origin");
    assert_eq!(tree(world.learnings("")), before);
    server
        .send(
            "POST",
            "api/memories/a/archive",
            &["X-Reflect: anything"],
            "",
        )
        .json();
}

#[test]
fn other_methods_are_not_implemented() {
    let world = World::new();
    let server = Server::start(&world);
    for method in ["HEAD", "OPTIONS", "DELETE", "PUT"] {
        let reply = server.send(method, "api/memories", &[], "");
        assert_eq!(reply.status, 501);
        assert_has(reply.header("content-type").unwrap(), &["text/html"]);
    }
}

#[test]
fn a_body_over_the_limit_is_refused_whether_or_not_it_is_announced() {
    let world = World::new();
    let server = Server::start(&world);
    let head = "POST /api/compress-queue HTTP/1.1\r\nHost: localhost\r\nX-Reflect: 1\r\n";
    let over = (512 << 10) + 1;
    for rest in [
        "Content-Length: 99999999999\r\n\r\n".to_owned(),
        format!(
            "Transfer-Encoding: chunked\r\n\r\n{over:x}\r\n{}",
            "x".repeat(over)
        ),
    ] {
        let reply = exchange(server.address, &format!("{head}{rest}"));
        reply.assert_error(413, "the body is over the limit of 524288 bytes");
    }
    assert_eq!(
        server
            .post("api/compress-queue", &"x".repeat(over - 1))
            .status,
        400
    );
}

#[test]
fn a_path_is_no_id() {
    let world = World::new();
    plain_note(&world, "a", "");
    let outside = world.home.join("outside.md");
    write(&outside, "---\nrule: Secret.\n---\n");
    let server = Server::start(&world);
    let inside = world.learnings("documents/a.md");
    let before = (tree(world.learnings("")), read(&outside));
    for path in [
        "../../outside",
        "../../outside.md",
        outside.to_str().unwrap(),
        "documents/a.md",
        inside.to_str().unwrap(),
    ] {
        let segment = &query(&[("", path)])[1..];
        server
            .get(&format!("api/memories/{segment}"))
            .assert_error(404, "not found");
        let archiving = server.post(&format!("api/memories/{segment}/archive"), "");
        assert_eq!(archiving.status, 400);
        for page in ["note", "edit", "file", "session"] {
            assert_eq!(
                server.get(&format!("{page}?slice=1&id={segment}")).status,
                404,
                "{page} {path}"
            );
        }
        for (form, status) in [("confirm", 409), ("edit", 400), ("file", 400)] {
            let fields = [
                ("action", "retire"),
                ("id", path),
                ("rule", "x"),
                ("text", "x"),
            ];
            assert_eq!(server.submit(form, &fields).status, status, "{form} {path}");
        }
    }
    server.get("../outside.md").assert_error(404, "not found");
    assert_eq!((tree(world.learnings("")), read(&outside)), before);
}

#[test]
fn it_works_through_a_forward_on_another_port() {
    for flags in [&[][..], &["--token"]] {
        let world = World::new();
        plain_note(&world, "a", "");
        let mut server = Server::with_flags(&world, flags);
        let port = format!(":{}", server.address.port());
        server.forward();
        assert_lacks(&server.get("").body, &[&port, "href=\"/"]);
        let pinned = server.submit("confirm", &[("action", "pin"), ("id", "a")]);
        assert_has(&server.page(pinned.leads_to()), &["Pinned “Rule a”."]);
        server.post("api/memories/a/archive", "").json();
    }
}

#[test]
fn with_a_token_nothing_is_served_without_it() {
    let world = World::new();
    let mut server = Server::with_flags(&world, &["--token"]);
    assert_eq!(server.get("api/stats").status, 200);
    let token = server.root.trim_matches('/').to_owned();
    assert_lacks(&read(world.fake_file("serve.err")), &[&token]);
    assert_ne!(Server::with_flags(&world, &["--token"]).root, server.root);
    for root in [
        "/".into(),
        format!("/{}/", &token[1..]),
        format!("/{token}x/"),
        format!("/{}/", "0".repeat(32)),
    ] {
        server.root = root;
        for path in ["", "api/stats", "app.js"] {
            server
                .get(path)
                .assert_error(403, "forbidden: use the whole address that `serve` printed");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs root, to be two users"]
fn another_user_can_neither_read_nor_change_anything() {
    assert!(nix::unistd::geteuid().is_root());
    let mut world = World::new();
    plain_note(&world, "a", "");
    world.drop_root();
    let server = Server::start(&world);
    for reply in [
        server.get(""),
        server.get("api/memories"),
        server.post("api/memories/a/archive", ""),
    ] {
        reply.assert_error(403, "forbidden: another user's connection");
    }
    let script = format!(
        r"exec 3<>/dev/tcp/127.0.0.1/{}; printf 'GET /api/memories HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3; cat <&3",
        server.address.port()
    );
    let as_the_owner = world
        .program("bash")
        .args(["-c", &script])
        .output()
        .unwrap();
    assert_has(
        &String::from_utf8_lossy(&as_the_owner.stdout),
        &["200 OK", "Title a"],
    );
}

#[test]
fn read_only_shows_no_control_and_changes_nothing() {
    let (world, screens) = furnished("plain");
    let server = Server::with_flags(&world, &["--read-only"]);
    let stored = || {
        (
            tree(world.learnings("")),
            world.queued(),
            world.archive(),
            world.errors(),
        )
    };
    let before = stored();
    for screen in &screens {
        let reply = server.get(screen);
        if ["add", "edit", "file", "guard", "confirm"]
            .iter()
            .any(|form| screen.starts_with(form))
        {
            reply.assert_error(403, "forbidden: the server is read-only");
        } else {
            assert_has(&reply.text(), &["Read-only"]);
            assert_lacks(
                &reply.body,
                &[
                    "<button name",
                    "primary\" name",
                    "\"checkbox\"",
                    "href=\"add",
                    "href=\"edit",
                    "href=\"guard",
                    "href=\"file",
                    "href=\"confirm",
                ],
            );
        }
    }
    for path in [
        "confirm",
        "add",
        "edit",
        "file",
        "guard",
        "undo",
        "overview",
        "queue",
        "archive",
        "unqueue",
        "api/memories/plain/archive",
    ] {
        let reply = server.post(path, "action=retire&all=true&change=pause");
        reply.assert_error(403, "forbidden: the server is read-only");
    }
    assert_eq!(stored(), before);
}

#[test]
#[cfg(target_os = "linux")]
fn open_starts_a_web_browser_and_keeps_a_token_off_its_command_line() {
    for flags in [&["--open"][..], &["--open", "--token"]] {
        let world = World::new();
        world.fake(
            "xdg-open",
            r#"printf %s "$1" > "$FAKE/part"; mv "$FAKE/part" "$FAKE/opened""#,
        );
        let server = Server::with_flags(&world, flags);
        wait_until("it is opened", || world.fake_file("opened").exists());
        let opened = read(world.fake_file("opened"));
        if flags.contains(&"--token") {
            assert_lacks(&opened, &[&server.root]);
            assert_has(&read(opened), &[&server.url("")]);
        } else {
            assert_eq!(opened, server.url(""));
        }
    }
}
