/// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
pub const PALETTE: [&str; 7] = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442"];

/// Users' names stay text. XML has no way to write most control characters.
pub fn escape(text: &str) -> String {
    text.replace(char::is_control, " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn shortened(text: &str, most_letters: usize) -> String {
    match text.chars().count() > most_letters {
        true => text.chars().take(most_letters - 1).chain(['…']).collect(),
        false => text.into(),
    }
}

/// `anchor` is `start`, `middle` or `end`; `more` is further attributes.
pub fn text([x, y]: [f32; 2], anchor: &str, more: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" {more}>{}</text>"#, escape(content))
}

/// A picture that stands alone, on white.
pub fn document([width, height]: [f32; 2], title: &str, body: &str) -> String {
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1c2430"><title>{}</title><rect width="100%" height="100%" fill="#fff"/>{}{body}</svg>"##,
        escape(title),
        text([16.0, 26.0], "start", r#"font-size="15" font-weight="bold""#, title),
    )
}
