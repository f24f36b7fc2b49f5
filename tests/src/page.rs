//! The site, open in headless Chromium.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use headless_chrome::{Browser, LaunchOptions, Tab};
use serde_json::{Value, json};
use xtask::server::Server;

/// WebGPU's software adapter is slow to compile kernels.
const PATIENCE: Duration = Duration::from_secs(240);

#[derive(Clone, Copy, PartialEq)]
pub enum Gpu {
    Absent,
    /// A real one if the machine has it, or else Chromium's software adapter.
    Present,
}

pub struct Page {
    pub tab: Arc<Tab>,
    pub server: Server,
    _browser: Browser,
}

impl Page {
    /// The site, once it shows its first prediction.
    pub fn open(gpu: Gpu) -> Self {
        let page = Self::serving(crate::repository().join("dist"), gpu);
        page.settle();
        page
    }

    pub fn serving(folder: PathBuf, gpu: Gpu) -> Self {
        let page = Self::blank(folder, gpu);
        page.navigate();
        page
    }

    pub fn navigate(&self) {
        self.tab.navigate_to(&self.server.url).unwrap().wait_until_navigated().unwrap();
    }

    /// A new browser, and the folder served under a sub-path, as on a project page.
    pub fn blank(folder: PathBuf, gpu: Gpu) -> Self {
        let server = Server::start(folder, 0, "/course/hypergrasp/").unwrap();
        let gpu_flag = if gpu == Gpu::Present { "--enable-unsafe-webgpu" } else { "--disable-gpu" };
        let flags = [gpu_flag, "--disable-quic", "--disable-component-update", "--disable-background-networking"];
        let options = LaunchOptions {
            path: Some(xtask::setup::find_chromium().expect("Chromium is on the path, or named by CHROME")),
            // Chromium refuses to run its sandbox as root.
            sandbox: !xtask::setup::is_root(),
            enable_gpu: true,
            window_size: Some((1360, 1100)),
            idle_browser_timeout: PATIENCE,
            args: flags.map(OsStr::new).into(),
            ..LaunchOptions::default()
        };
        let browser = Browser::new(options).unwrap();
        let tab = browser.new_tab().unwrap();
        Self { tab, server, _browser: browser }
    }

    /// The value of a JavaScript expression, which may `await`.
    pub fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "(async () => {{ const $ = it => document.querySelector(it); return JSON.stringify(({expression}) ?? null); }})()"
        );
        let result = self.tab.evaluate(&script, true).unwrap();
        let text = result.value.as_ref().and_then(Value::as_str);
        serde_json::from_str(text.unwrap_or_else(|| panic!("{expression}: {:?}", result.description))).unwrap()
    }

    pub fn wait_for(&self, condition: &str) {
        let start = Instant::now();
        while self.eval(condition) != true {
            assert!(start.elapsed() < PATIENCE, "gave up on {condition}; the page reads: {}", self.text("body"));
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    pub fn settle(&self) {
        self.wait_for("$('main')?.ariaBusy == 'false'");
    }

    pub fn text(&self, selector: &str) -> String {
        self.eval(&format!("$({}).textContent", json!(selector))).as_str().unwrap().into()
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.eval(&format!("document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap()
    }

    pub fn click(&self, selector: &str) {
        self.tab.find_element(selector).unwrap().click().unwrap();
        self.settle();
    }

    /// Chooses the first option whose text starts so.
    pub fn choose(&self, menu: &str, option: &str) {
        self.eval(&format!(
            "(it => (it.value = [...it.options].find(it => it.text.startsWith({})).value, it.dispatchEvent(new Event('change', {{bubbles: true}}))))($('{menu}'))",
            json!(option)
        ));
        self.settle();
    }

    pub fn upload(&self, files: &[&Path]) {
        let files: Vec<_> = files.iter().map(|path| path.to_str().unwrap()).collect();
        self.tab.find_element("#files").unwrap().set_input_files(&files).unwrap();
        self.settle();
    }

    /// What "Download as JSON" gives.
    pub fn prediction(&self) -> Value {
        self.eval("(await (await fetch($('#download').href)).json())[0]")
    }

    pub fn requests(&self) -> Vec<String> {
        self.server.log.lock().unwrap().clone()
    }
}
