//! A browser under WebDriver: the few commands that the tests need, the same for all three engines.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// WebGPU's software adapter is slow to compile kernels.
pub const PATIENCE: Duration = Duration::from_secs(240);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Browser {
    Chromium,
    /// With a real adapter if the machine has one, or else Chromium's software adapter.
    ChromiumWithGpu,
    Firefox,
    WebKit,
}

pub struct Driver {
    agent: ureq::Agent,
    session: String,
    process: Child,
}

impl Browser {
    fn driver(self) -> &'static [&'static str] {
        match self {
            Self::Chromium | Self::ChromiumWithGpu => &["chromedriver"],
            Self::Firefox => &["geckodriver"],
            // WebKitGTK has no headless mode.
            Self::WebKit => {
                &["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x1100x24", "WebKitWebDriver"]
            }
        }
    }

    fn capabilities(self) -> Value {
        match self {
            Self::Chromium | Self::ChromiumWithGpu => {
                let gpu = if self == Self::Chromium { "--disable-gpu" } else { "--enable-unsafe-webgpu" };
                let mut args = vec!["--headless", gpu, "--window-size=1360,1100", "--disable-component-update"];
                args.extend(["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]);
                // Chromium refuses to run its sandbox as root.
                args.extend(xtask::setup::is_root().then_some("--no-sandbox"));
                json!({"goog:chromeOptions": {"args": args}})
            }
            Self::Firefox => json!({"moz:firefoxOptions": {"args": ["-headless", "-width=1360", "-height=1100"]}}),
            Self::WebKit => json!({}),
        }
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Driver {
    pub fn start(browser: Browser) -> Self {
        let (port, [program, arguments @ ..]) = (free_port(), browser.driver()) else { unreachable!() };
        let mut command = Command::new(program);
        command.args(arguments).arg(format!("--port={port}")).stdout(Stdio::null()).stderr(Stdio::null());
        command.args((browser == Browser::Firefox).then(|| format!("--websocket-port={}", free_port())));
        let process = command.process_group(0).spawn().unwrap_or_else(|error| panic!("{program}: {error}"));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut driver = Self { agent, session: format!("http://127.0.0.1:{port}/session"), process };
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok(), || format!("{program} did not start"));
        let session = driver.post("", json!({"capabilities": {"alwaysMatch": browser.capabilities()}}));
        driver.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        driver.post("/timeouts", json!({"script": PATIENCE.as_millis()}));
        driver
    }

    pub fn try_post(&self, path: &str, body: Value) -> Result<Value, String> {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send_json(&body).unwrap();
        let value = response.body_mut().with_config().read_json::<Value>().unwrap()["value"].take();
        if response.status().is_success() { Ok(value) } else { Err(format!("{path} {body}: {}", value["message"])) }
    }

    pub fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).unwrap_or_else(|problem| panic!("{problem}"))
    }

    /// A DevTools command, which only Chromium has.
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    /// `command` is `click` or `value`.
    pub fn on_element(&self, selector: &str, command: &str, body: Value) {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/{command}"), body);
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
        // The whole group, since `xvfb-run` would leave its children behind.
        let _ = Command::new("sh").args(["-c", &format!("kill -TERM -{}", self.process.id())]).status();
        let _ = self.process.wait();
    }
}

pub fn wait_until(is_done: impl Fn() -> bool, complaint: impl Fn() -> String) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "{}", complaint());
        std::thread::sleep(Duration::from_millis(25));
    }
}
