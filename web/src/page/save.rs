//! Hands files to the user.

use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use leptos::prelude::document;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{CanvasRenderingContext2d, HtmlAnchorElement, HtmlCanvasElement, HtmlImageElement};

/// Sharp on a slide.
const PNG_SCALE: u32 = 2;

pub fn file(name: &str, bytes: &[u8]) {
    offer(name, Blob::new(bytes));
}

pub fn offer(name: &str, blob: Blob) {
    let (url, link) = (
        ObjectUrl::from(blob),
        document().create_element("a").expect("a valid name").unchecked_into::<HtmlAnchorElement>(),
    );
    link.set_href(&url);
    link.set_download(name);
    link.click();
    // The browser reads it after this returns.
    Timeout::new(60_000, move || drop(url)).forget();
}

pub async fn png(name: &str, svg: &str) -> Result<(), JsValue> {
    let (source, image) =
        (ObjectUrl::from(Blob::new_with_options(svg, Some("image/svg+xml"))), HtmlImageElement::new()?);
    image.set_src(&source);
    JsFuture::from(image.decode()).await?;
    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    canvas.set_width(PNG_SCALE * image.natural_width());
    canvas.set_height(PNG_SCALE * image.natural_height());
    let context: CanvasRenderingContext2d = canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
    context.draw_image_with_html_image_element_and_dw_and_dh(
        &image,
        0.0,
        0.0,
        canvas.width().into(),
        canvas.height().into(),
    )?;
    let encode = js_sys::Promise::new(&mut |resolve, reject| {
        drop(canvas.to_blob(&resolve).map_err(|error| reject.call1(&error, &error)))
    });
    offer(name, JsFuture::from(encode).await?.dyn_into::<web_sys::Blob>()?.into());
    Ok(())
}
