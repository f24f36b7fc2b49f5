//! The browser's part of `scripts/benchmark.py`, which prepares the folder that this takes and reads its JSON.

use std::path::{Path, PathBuf};

use headless_chrome::protocol::cdp::Page::AddScriptToEvaluateOnNewDocument;
use hypergrasp_tests::page::{Gpu, Page};
use serde_json::{Value, json};

const RUNS: usize = 35;

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("the folder with inputs/ and peer/"));
    let (first_prediction_ms, requests) = time_opening();
    let (ours_ms, peer_ms) = (time_page(&folder.join("inputs")), time_peer(&folder.join("peer")));
    let times = json!({"first_prediction_ms": first_prediction_ms, "requests": requests, "ours_ms": ours_ms, "peer_ms": peer_ms});
    println!("{times}");
}

/// In a new browser with an empty cache. The clock starts with the navigation.
fn time_opening() -> (Value, Vec<String>) {
    let page = Page::blank(hypergrasp_tests::repository().join("dist"), Gpu::Absent);
    let source =
        "new MutationObserver(() => document.querySelector('#download') && (window.shownAt ??= performance.now()))
        .observe(document, {childList: true, subtree: true})";
    let script = AddScriptToEvaluateOnNewDocument {
        source: source.into(),
        world_name: None,
        include_command_line_api: None,
        run_immediately: None,
    };
    page.tab.call_method(script).unwrap();
    // The browser's own start is not the page's.
    std::thread::sleep(std::time::Duration::from_secs(2));
    page.navigate();
    page.settle();
    let time = page.eval("window.shownAt");
    (time, page.requests())
}

/// What the page reports for each of a series of uploads: from tracks to the ranked hyperedges.
fn time_page(inputs: &Path) -> Vec<f64> {
    let page = Page::open(Gpu::Absent);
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
    let page = Page::serving(peer.into(), Gpu::Absent);
    page.eval("(window.ort = await import('./ort.wasm.bundle.min.mjs')).env.wasm.numThreads = 1");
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
