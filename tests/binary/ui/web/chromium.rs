//! Headless Chromium, driven over WebDriver. It has the world's home, and can resolve no name.

use std::net::SocketAddr;

use regex::Regex;

use super::client::{self, Server};
use crate::support::*;

pub const TAB: &str = "\u{e004}";
pub const DOWN: &str = "\u{e015}";
pub const ENTER: &str = "\u{e007}";

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromium<'a> {
    server: &'a Server,
    _driver: Owned,
    address: SocketAddr,
    session: String,
}

impl<'a> Chromium<'a> {
    pub fn start(world: &World, server: &'a Server) -> Self {
        let log = world.fake_file("chromedriver.out");
        let mut command = world.program("chromedriver");
        command.arg("--port=0").stdout(open_append(&log));
        let driver = Owned(command.spawn().expect("Debian's chromium-driver is needed"));
        let started = Regex::new(r"successfully on port (\d+)\.").unwrap();
        wait_until("chromedriver listens", || started.is_match(&read(&log)));
        let port = started.captures(&read(&log)).unwrap()[1].parse().unwrap();
        let mut chromium = Self {
            server,
            _driver: driver,
            address: SocketAddr::from(([127, 0, 0, 1], port)),
            session: String::new(),
        };

        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!(
            "--user-data-dir={}",
            world.root.join("profile").display()
        ));
        if nix::unistd::geteuid().is_root() {
            // Chromium does not start as root with its sandbox.
            flags.push("--no-sandbox".into());
        }
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = chromium.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        chromium.session = format!("/{}", session["sessionId"].as_str().unwrap());
        chromium.resize(1280);
        chromium
    }

    fn attempt(&self, method: &str, path: &str, body: &Value) -> Result<Value, Value> {
        let start = format!("{method} /session{}{path}", self.session);
        let reply = client::request(
            self.address,
            &start,
            &["Host: localhost"],
            &body.to_string(),
        );
        let value = serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take();
        if reply.status == 200 {
            Ok(value)
        } else {
            Err(value)
        }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.attempt("POST", path, &body).unwrap()
    }

    /// Sends a command of Chromium's own protocol.
    pub fn command(&self, name: &str, parameters: Value) {
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": name, "params": parameters}),
        );
    }

    pub fn resize(&self, width: u32) {
        let size = json!({"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": false});
        self.command("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn allow_scripts(&self, is_allowed: bool) {
        self.command(
            "Emulation.setScriptExecutionDisabled",
            json!({"value": !is_allowed}),
        );
    }

    /// Makes the moment in which a page takes no click last until [`Self::settle`], so that a busy machine
    /// cannot end it between two clicks.
    pub fn hold_the_moment(&self) {
        self.command("Animation.enable", json!({}));
        self.command("Animation.setPlaybackRate", json!({"playbackRate": 0.001}));
    }

    /// Ends the moment in which the page takes no click. It must be longer than a double click.
    pub fn settle(&self) {
        let end =
            "document.getAnimations().map(it => (it.finish(), it.effect.getTiming().duration))";
        for duration in self.eval(end).as_array().unwrap() {
            assert!(duration.as_f64().unwrap() > 500.0);
        }
    }

    /// Puts the pointer on the first control that says just this, and returns where that is.
    #[track_caller]
    pub fn point_at(&self, words: &str) -> Value {
        self.settle();
        let place = self.eval(&format!(
            "(it => (it.scrollIntoView({{block: 'nearest'}}), it.getBoundingClientRect()))(
                [...document.querySelectorAll('main :is(a, button)')].find(it => it.textContent == {}))",
            json!(words)
        ));
        let middle = |start: &str, length: &str| {
            (place[start].as_f64().unwrap() + place[length].as_f64().unwrap() / 2.0) as i64
        };
        let place = json!({"x": middle("x", "width"), "y": middle("y", "height")});
        self.mouse("mouseMoved", &place);
        place
    }

    /// Sends a mouse event without waiting for any page to load, as a hand does.
    pub fn mouse(&self, event: &str, place: &Value) {
        let fields = json!({"type": event, "button": "left", "clickCount": 1});
        self.command("Input.dispatchMouseEvent", with(place.clone(), fields));
    }

    /// Clicks twice at one place, with a pause between.
    pub fn click_twice(&self, place: &Value, milliseconds: u32) {
        let click = [
            json!({"type": "pointerDown", "button": 0}),
            json!({"type": "pointerUp", "button": 0}),
        ];
        let mut steps = vec![with(
            place.clone(),
            json!({"type": "pointerMove", "duration": 0}),
        )];
        steps.extend(click.clone());
        steps.push(json!({"type": "pause", "duration": milliseconds}));
        steps.extend(click);
        self.post(
            "/actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}),
        );
    }

    pub fn open(&self, page: &str) {
        self.post("/url", json!({"url": self.server.url(page)}));
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// The address of the page, as [`Self::open`] takes it.
    pub fn here(&self) -> String {
        self.eval("location.href")
            .as_str()
            .unwrap()
            .replace(&self.server.url(""), "")
    }

    /// What a person can read on the page. It is empty while one page gives way to the next.
    pub fn text(&self) -> String {
        let script = "return document.readyState === 'complete' ? document.body.innerText : ''";
        let text = self.attempt(
            "POST",
            "/execute/sync",
            &json!({"script": script, "args": []}),
        );
        text.unwrap_or_default()
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        wait_until(&format!("the page says {words:?}"), || {
            self.text().contains(words)
        });
    }

    /// It tries again where the element is not there yet, or has just been drawn anew.
    #[track_caller]
    fn on_element(&self, xpath: &str, action: &str, body: Value) {
        wait_until(&format!("{xpath} takes a {action}"), || {
            let Ok(found) = self.attempt(
                "POST",
                "/element",
                &json!({"using": "xpath", "value": xpath}),
            ) else {
                return false;
            };
            let id = found
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()
                .as_str()
                .unwrap();
            let is_done = self
                .attempt("POST", &format!("/element/{id}/{action}"), &body)
                .is_ok();
            if !is_done {
                // The header or a floating bar may lie over it.
                let script = "if (!document.getAnimations().length) arguments[0].scrollIntoView({block: 'center'})";
                let _ = self.attempt(
                    "POST",
                    "/execute/sync",
                    &json!({"script": script, "args": [found]}),
                );
            }
            is_done
        });
    }

    /// The first link, button, label, option or summary that says just this.
    #[track_caller]
    pub fn click(&self, words: &str) {
        self.click_within("", words);
    }

    /// The same in the first card that holds `card`.
    #[track_caller]
    pub fn click_in(&self, card: &str, words: &str) {
        self.click_within(&format!("//article[contains(., '{card}')]"), words);
    }

    #[track_caller]
    fn click_within(&self, scope: &str, words: &str) {
        let controls = "self::a or self::button or self::label or self::option or self::summary";
        let xpath = format!(
            "{scope}//*[{controls}][normalize-space() = '{words}'][not(ancestor::*[@hidden])]"
        );
        self.on_element(&xpath, "click", json!({}));
    }

    /// The box or the radio button of the card that holds these words.
    #[track_caller]
    pub fn tick(&self, card: &str) {
        self.on_element(
            &format!("//article[contains(., '{card}')]/label/input"),
            "click",
            json!({}),
        );
    }

    #[track_caller]
    pub fn fill(&self, field: &str, text: &str) {
        let xpath = format!("//*[@name = '{field}'][not(@type = 'hidden')]");
        self.on_element(&xpath, "clear", json!({}));
        self.on_element(&xpath, "value", json!({"text": text}));
    }

    /// Presses each key in turn, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let is_shielded = "document.querySelector('.shield')?.getAnimations().length > 0";
        wait_until("the page takes keys", || self.eval(is_shielded) == false);
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.post("/actions", json!({"actions": [keyboard]}));
    }

    /// Errors of the script, and whatever the page's policy has had to stop.
    #[track_caller]
    pub fn assert_no_complaints(&self) {
        let mut log = self.post("/se/log", json!({"type": "browser"}));
        // A form that is refused is answered with an error's status.
        log.as_array_mut()
            .unwrap()
            .retain(|entry| entry["source"] != "network");
        assert_eq!(log, json!([]));
    }
}

impl Drop for Chromium<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The page said:\n{}", self.text());
        }
        let _ = self.attempt("DELETE", "", &json!({}));
    }
}
