//! The site, open in a browser and used as a visitor would.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xtask::server::Server;

pub use crate::driver::Browser;
use crate::driver::{Driver, wait_until};

pub struct Page {
    pub driver: Driver,
    pub server: Server,
}

/// The selector of a button or a menu.
pub fn control(id: &str) -> String {
    format!("[data-id={}]", json!(id))
}

impl Page {
    /// The site, once it shows its first prediction.
    pub fn open(browser: Browser) -> Self {
        Self::at(browser, "")
    }

    pub fn at(browser: Browser, fragment: &str) -> Self {
        let page = Self::blank(crate::repository().join("dist"), browser);
        page.visit(fragment);
        page
    }

    /// A new browser, and the folder served under a sub-path, as on a project page.
    pub fn blank(folder: PathBuf, browser: Browser) -> Self {
        Self { driver: Driver::start(browser), server: Server::start(folder, 0, "/course/hypergrasp/").unwrap() }
    }

    /// Loads the site afresh.
    pub fn navigate(&self, fragment: &str) {
        for url in ["about:blank".into(), format!("{}{fragment}", self.server.url)] {
            self.driver.post("/url", json!({"url": url}));
        }
    }

    pub fn visit(&self, fragment: &str) {
        self.navigate(fragment);
        self.settle();
    }

    /// The value of a JavaScript expression, which may `await`.
    pub fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = it => document.querySelector(it), $$ = it => [...document.querySelectorAll(it)];
            return (async () => JSON.stringify(({expression}) ?? null))()"
        );
        let text = self.driver.post("/execute/sync", json!({"script": script, "args": []}));
        serde_json::from_str(text.as_str().unwrap()).unwrap()
    }

    pub fn wait_for(&self, condition: &str) {
        let complaint = || format!("gave up on {condition}; the page reads: {}", self.text("body"));
        wait_until(|| self.eval(condition) == true, complaint);
    }

    /// Until all that was asked for is done and drawn.
    pub fn settle(&self) {
        let frame = "await new Promise(it => requestAnimationFrame(() => setTimeout(it)))";
        self.wait_for(&format!("{frame}, $('main')?.getAttribute('aria-busy') == 'false' && ({frame}, true)"));
    }

    pub fn text(&self, selector: &str) -> String {
        self.eval(&format!("$({}).textContent", json!(selector))).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn shows(&self, selector: &str, expected: &str) {
        assert!(self.text(selector).contains(expected), "{selector} lacks {expected:?}: {}", self.text(selector));
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.eval(&format!("$$({}).length", json!(selector))).as_u64().unwrap()
    }

    /// Where it is in the window, once it has been scrolled to.
    pub fn centre(&self, selector: &str) -> [i64; 2] {
        let place = self.eval(&format!(
            "(it => (it.scrollIntoView({{block: 'center'}}), it = it.getBoundingClientRect(),
                [it.x + it.width / 2, it.y + it.height / 2].map(Math.round)))($({}))",
            json!(selector)
        ));
        serde_json::from_value(place).unwrap()
    }

    /// `pointer` is `mouse` or `touch`. It goes down on the element's centre, and moves on by each of `moves`.
    pub fn drag(&self, pointer: &str, selector: &str, moves: &[[i64; 2]]) {
        self.stroke(pointer, self.centre(selector), moves);
    }

    /// The same from a place in the window.
    pub fn stroke(&self, pointer: &str, [x, y]: [i64; 2], moves: &[[i64; 2]]) {
        let mut actions =
            vec![json!({"type": "pointerMove", "x": x, "y": y}), json!({"type": "pointerDown", "button": 0})];
        actions.extend(moves.iter().map(|[x, y]| json!({"type": "pointerMove", "origin": "pointer", "x": x, "y": y})));
        actions.push(json!({"type": "pointerUp", "button": 0}));
        let source =
            json!({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": actions});
        self.driver.post("/actions", json!({"actions": [source]}));
        self.settle();
    }

    pub fn click(&self, selector: &str) {
        self.drag("mouse", selector, &[]);
    }

    pub fn press(&self, id: &str) {
        self.click(&control(id));
    }

    /// Focuses the element, and types. Special keys have WebDriver's codes.
    pub fn type_into(&self, selector: &str, keys: &str) {
        self.driver.on_element(selector, "value", json!({"text": keys}));
        self.settle();
    }

    /// Chooses the first option whose text starts so.
    pub fn choose(&self, menu: &str, option: &str) {
        let menu = format!("select{}", control(menu));
        let find = format!("[...$({}).options].find(it => it.text.startsWith({})).value", json!(menu), json!(option));
        self.driver.on_element(&format!("{menu} [value={}]", self.eval(&find)), "click", json!({}));
        self.settle();
    }

    pub fn upload(&self, files: &[&Path]) {
        self.upload_to("#files", files);
    }

    pub fn upload_to(&self, input: &str, files: &[&Path]) {
        self.type_into(input, &Vec::from_iter(files.iter().map(|path| path.to_str().unwrap())).join("\n"));
    }

    /// The file that the button of this name hands over. It is caught on its way to the browser's downloads.
    pub fn download(&self, name: &str) -> Vec<u8> {
        self.download_by(name, name)
    }

    pub fn download_by(&self, button: &str, name: &str) -> Vec<u8> {
        self.eval("window.saved = null, HTMLAnchorElement.prototype.click = function () { window.saved = this }, null");
        self.press(button);
        self.wait_for(&format!("window.saved?.download == {}", json!(name)));
        serde_json::from_value(self.eval("[...new Uint8Array(await (await fetch(saved.href)).arrayBuffer())]")).unwrap()
    }

    pub fn download_text(&self, name: &str) -> String {
        String::from_utf8(self.download(name)).unwrap()
    }

    pub fn prediction(&self) -> Value {
        serde_json::from_slice::<Value>(&self.download("prediction.json")).unwrap()[0].take()
    }

    /// The address's fragment, once it has caught up with the page.
    pub fn link(&self) -> String {
        self.eval("await new Promise(it => setTimeout(it, 1000)), location.hash").as_str().unwrap().into()
    }

    /// In Chromium. `scheme` is `light` or `dark`; a narrow screen is one for touch.
    pub fn emulate(&self, [width, height]: [u32; 2], scheme: &str) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500});
        self.driver.devtools("Emulation.setDeviceMetricsOverride", metrics);
        self.driver.devtools("Emulation.setTouchEmulationEnabled", json!({"enabled": width < 500}));
        self.prefer("prefers-color-scheme", scheme);
    }

    pub fn prefer(&self, name: &str, value: &str) {
        self.driver.devtools("Emulation.setEmulatedMedia", json!({"features": [{"name": name, "value": value}]}));
        self.settle();
    }

    pub fn requests(&self) -> Vec<String> {
        self.server.log.lock().unwrap().clone()
    }

    /// Until the service worker has the whole site.
    pub fn wait_for_offline_copy(&self) {
        self.wait_for("!!navigator.serviceWorker.controller");
    }
}
