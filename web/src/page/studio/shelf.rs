//! What outlasts a reload, in the browser's IndexedDB. Each site on a host has its own.

use js_sys::Promise;
use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbObjectStore, IdbRequest, IdbTransactionMode};

#[derive(Clone, Copy)]
pub enum Shelf {
    Projects,
    Videos,
    Weights,
}

const NAMES: [&str; 3] = ["projects", "videos", "weights"];

async fn open() -> Result<IdbDatabase, JsValue> {
    let site = window().location().pathname()?;
    let request = window()
        .indexed_db()?
        .ok_or(JsValue::NULL)?
        .open(&format!("hypergrasp {}", site.trim_end_matches("index.html")))?;
    let fresh = request.clone();
    let furnish = Closure::once_into_js(move || {
        let database: IdbDatabase = fresh.result()?.unchecked_into();
        NAMES.iter().try_for_each(|name| database.create_object_store(name).map(drop))
    });
    request.set_onupgradeneeded(Some(furnish.unchecked_ref()));
    JsFuture::from(Promise::new(&mut |resolve, reject| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&reject));
    }))
    .await?;
    Ok(request.result()?.unchecked_into())
}

impl Shelf {
    /// It waits for the whole transaction, since only that fails when the disk is full.
    async fn ask(self, ask: &dyn Fn(IdbObjectStore) -> Result<IdbRequest, JsValue>) -> Result<JsValue, JsValue> {
        let (database, name) = (open().await?, NAMES[self as usize]);
        let transaction = database.transaction_with_str_and_mode(name, IdbTransactionMode::Readwrite)?;
        let request = ask(transaction.object_store(name)?)?;
        database.close();
        JsFuture::from(Promise::new(&mut |resolve, reject| {
            transaction.set_oncomplete(Some(&resolve));
            transaction.set_onabort(Some(&reject));
        }))
        .await?;
        request.result()
    }

    pub async fn get(self, key: &str) -> Option<JsValue> {
        self.ask(&|store| store.get(&key.into())).await.ok().filter(JsValue::is_truthy)
    }

    pub async fn all(self) -> Vec<JsValue> {
        self.ask(&|store| store.get_all()).await.map(|all| js_sys::Array::from(&all).to_vec()).unwrap_or_default()
    }

    /// Whether it is now kept.
    pub async fn put(self, key: &str, value: &JsValue) -> bool {
        self.ask(&|store| store.put_with_key(value, &key.into())).await.is_ok()
    }

    pub async fn clear(self) -> bool {
        self.ask(&|store| store.clear()).await.is_ok()
    }
}
