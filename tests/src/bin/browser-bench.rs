//! The browser's part of `scripts/benchmark.py`, which prepares the folder that this takes and reads its JSON.

use std::path::{Path, PathBuf};

use hypergrasp_tests::page::{Browser, Page};
use serde_json::{Value, json};

const RUNS: usize = 35;

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("the folder with inputs/ and peer/"));
    let (first_prediction_ms, requests) = time_opening();
    let (ours_ms, peer_ms) = (time_page(&folder.join("inputs")), time_peer(&folder.join("peer")));
    let times = json!({"first_prediction_ms": first_prediction_ms, "requests": requests, "ours_ms": ours_ms, "peer_ms": peer_ms, "edit_ms": time_edits(), "learning_secs": time_learning()});
    println!("{times}");
}

/// In a new browser with an empty cache. The clock starts with the navigation.
fn time_opening() -> (Value, Vec<String>) {
    let page = Page::blank(hypergrasp_tests::repository().join("dist"), Browser::Chromium);
    let source = "new MutationObserver(() => document.querySelector('#scene .hyperedge') && (window.shownAt ??= performance.now()))
        .observe(document, {childList: true, subtree: true})";
    page.driver.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": source}));
    // The browser's own start is not the page's.
    std::thread::sleep(std::time::Duration::from_secs(2));
    page.visit("");
    // What comes after this one is the copy for offline use.
    let requests = page.requests().into_iter().take_while(|request| !request.ends_with("offline.js"));
    (page.eval("window.shownAt"), requests.collect())
}

/// From a click on "Reverse time" until the new answer is in the page, in each view that shows the model.
fn time_edits() -> Value {
    let page = Page::open(Browser::Chromium);
    page.wait_for_offline_copy();
    let edit = "await new Promise(done => {
        const [start, main] = [performance.now(), $('main')];
        const watcher = new MutationObserver(() => main.ariaBusy == 'false' && (watcher.disconnect(), main.offsetHeight, done(performance.now() - start)));
        watcher.observe(main, {attributeFilter: ['aria-busy']});
        $('[data-id=reverse]').click();
    })";
    let time = |clip: &str, view: &str| {
        [format!("clip-{clip}"), view.into()].iter().for_each(|id| page.press(id));
        let times = (0..RUNS).map(|_| (page.settle(), page.eval(edit)).1);
        (format!("{clip}, {view}"), Value::from_iter(times))
    };
    let cases =
        ["coffee", "pour"].into_iter().flat_map(|clip| ["pipeline", "weights", "compare"].map(|view| (clip, view)));
    cases.map(|(clip, view)| time(clip, view)).collect()
}

/// From a click on "Train" until the held-out accuracy passes 80%, where chance is 11%.
fn time_learning() -> f64 {
    let (page, learned) =
        (Page::at(Browser::Chromium, "#view=train"), r"/accuracy ([89]\d|100)%/.test($('#progress').textContent)");
    let start = std::time::Instant::now();
    page.press("train-play");
    page.wait_for(learned);
    start.elapsed().as_secs_f64()
}

/// What the page reports for each of a series of uploads: from tracks to the ranked hyperedges.
fn time_page(inputs: &Path) -> Vec<f64> {
    let page = Page::open(Browser::Chromium);
    page.upload(&[&inputs.join("model.safetensors")]);
    let time = |run| {
        page.upload(&[&inputs.join(format!("{run}.json")), &inputs.join(format!("{run}.safetensors"))]);
        // Both sides get the same pause, in which the browser finishes drawing and compiling.
        std::thread::sleep(std::time::Duration::from_millis(100));
        page.text("#ran-on").split(' ').find_map(|word| word.parse().ok()).expect("a time")
    };
    (0..RUNS).map(time).collect()
}

/// ONNX Runtime Web on one thread. Its network is dense, so its time does not depend on the values.
fn time_peer(peer: &Path) -> Vec<Value> {
    let page = Page::blank(peer.into(), Browser::Chromium);
    page.navigate("");
    page.eval("(window.ort = await import(location + 'ort.wasm.bundle.min.mjs')).env.wasm.numThreads = 1");
    page.eval("!(window.session = await ort.InferenceSession.create('model.onnx'))");
    page.eval(
        "!(window.input = (type, shape) => new ort.Tensor(type, (type == 'bool' ? Uint8Array : Float32Array)
            .from({length: shape.reduce((a, b) => a * b)}, () => Math.random() + (type == 'bool' ? 0.85 : 0)), shape))",
    );
    let run =
        "await (async (feeds, start = performance.now()) => (await session.run(feeds), performance.now() - start))({
        nodes: input('float32', [1, 16, 5, 2057]), present: input('bool', [1, 16, 5]),
        members: input('bool', [1, 16, 4, 5]), predicates: input('float32', [1, 16, 4, 3])})";
    let time = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        page.eval(run)
    };
    (0..RUNS).map(time).collect()
}
