//! Headless Chromium, driven through WebDriver.

use eddyline::testing::{PATIENCE, wait_until};
use integration::Running;
use serde_json::{Value, json};
use ureq::Agent;

use crate::programs::{command, free_address, serve};

/// WebDriver's code for the key.
pub(crate) const ENTER: char = '\u{e007}';

/// The browser talks to the page under test and to nothing else.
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

/// A browser with one tab and an empty profile, which ends when this is dropped.
pub(crate) struct Chromium {
    agent: Agent,
    session: String,
    _driver: Running,
}

impl Chromium {
    pub(crate) fn open(url: &str) -> Self {
        let address = free_address();
        let driver = serve(command("chromedriver", &[&format!("--port={}", address.port())]), address);
        let agent = Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
        let mut browser =
            Self { agent: agent.build().into(), session: format!("http://{address}/session"), _driver: driver };

        // Chromium's sandbox cannot start as root.
        let flags: Vec<_> =
            FLAGS.into_iter().chain(rustix::process::geteuid().is_root().then_some("--no-sandbox")).collect();
        let options = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": url }));
        browser
    }

    /// Presses real keys in the element that has the focus.
    pub(crate) fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() });
        self.post("/actions", json!({ "actions": [keyboard] }));
    }

    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until an element that matches `selector` has exactly this text.
    #[track_caller]
    pub(crate) fn wait_for(&self, selector: &str, text: &str) {
        let (all, text) = (format!("[...document.querySelectorAll({})]", json!(selector)), json!(text));
        let shown = format!("{all}.some(found => found.textContent === {text})");
        wait_until(&format!("{selector} shows {text}"), || self.evaluate(&shown) == true);
    }

    /// Uncaught exceptions, failed loads and breaches of the page's policy.
    pub(crate) fn errors(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        assert!(response.status().is_success(), "{path}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }
}

impl Drop for Chromium {
    /// Killing the driver alone would leave the browser running.
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
    }
}
