//! One tab of headless Chromium, driven by the DevTools protocol over a pipe.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --remote-debugging-pipe";

pub struct Tab {
    browser: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// Every event that the browser has sent.
    pub events: Vec<Value>,
    profile: TempDir,
}

impl Tab {
    pub fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // Chromium reads commands from descriptor 3 and replies on 4.
        let mut browser = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"])
            .args(FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")))
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(profile.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let replies = BufReader::new(browser.stdout.take().unwrap());
        let mut tab = Self { browser, replies, session: None, calls: 0, events: Vec::new(), profile };
        let target = tab.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = tab.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        tab.session = Some(attached["sessionId"].take());
        for domain in ["Runtime", "Log", "Network"] {
            tab.call(&format!("{domain}.enable"), json!({}));
        }
        let screen = json!({ "width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        tab.call("Emulation.setDeviceMetricsOverride", screen);
        tab.call("Page.navigate", json!({ "url": url }));
        tab
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut outcome =
            self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }));
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of every element that matches `selector`.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({selector:?})].map((found) => found.textContent)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    pub fn wait_for(&mut self, selector: &str, part: &str) {
        self.wait_until(selector, |text| text.contains(part));
    }

    #[track_caller]
    pub fn wait_until(&mut self, selector: &str, is_expected: impl Fn(&str) -> bool) {
        let start = Instant::now();
        while !self.texts(selector).iter().any(|text| is_expected(text)) {
            assert!(start.elapsed().as_secs() < 60, "{selector} stays {:?}", self.texts(selector));
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn prefer_colours(&mut self, scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.call("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Leaves a picture of the whole page in `target/tmp`, for people to look at.
    pub fn screenshot(&mut self, name: &str) {
        let height = self.evaluate("document.documentElement.scrollHeight");
        let clip = json!({ "x": 0, "y": 0, "width": 1280, "height": height, "scale": 1 });
        let picture =
            self.call("Page.captureScreenshot", json!({ "clip": clip, "captureBeyondViewport": true }));
        let png = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png")), png).unwrap();
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let _reading_will_say_why = write!(self.browser.stdin.as_ref().unwrap(), "{call}\0");
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        if message.pop().is_none() {
            let log = std::fs::read_to_string(self.profile.path().join("log")).unwrap();
            panic!("Chromium is not running. Put `chromium` on PATH, or name it in $CHROMIUM.\n{log}");
        }
        serde_json::from_slice(&message).unwrap()
    }
}

impl Drop for Tab {
    /// Waiting closes the pipe, which ends the browser.
    fn drop(&mut self) {
        let _ = self.browser.wait();
    }
}
