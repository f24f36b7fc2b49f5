//! One page that needs no other file.

use hypergrasp_figures::escape;

use crate::table::Table;

const STYLE: &str = "
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; background: #fff; color: #1c2430; font: 15px/1.5 system-ui, sans-serif; }
h1 { font-size: 1.7rem; } h2 { margin: 2.2rem 0 0.4rem; font-size: 1.2rem; } p { max-width: 48rem; overflow-wrap: anywhere; }
.method { color: #566170; font-size: 0.9rem; } .wide { overflow-x: auto; } summary { cursor: pointer; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; } th { vertical-align: bottom; }
th, td { padding: 0.25rem 1.1rem 0.25rem 0; border-bottom: 1px solid #dde2e9; text-align: left; } td.short { white-space: nowrap; }
svg { max-width: 100%; height: auto; } .row { display: flex; flex-wrap: wrap; gap: 1rem; margin-top: 1rem; }
figure { width: 19rem; margin: 0; font-size: 0.85rem; }
figure ol { margin: 0; padding-left: 1.2rem; } pre { overflow-x: auto; }
";

pub fn document(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>{0}</title><style>{STYLE}</style></head>\n<body><main><h1>{0}</h1>\n{body}</main></body></html>\n",
        escape(title)
    )
}

pub fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

pub fn heading(title: &str, method: &str) -> String {
    format!("\n{}<p class=\"method\">{}</p>\n", element("h2", title), escape(method))
}

/// Nothing, for a table with no rows.
pub fn table(Table { title, method, header, rows }: &Table) -> String {
    let cell = |text: &String| {
        format!("<td{}>{}</td>", if text.chars().count() < 24 { " class=\"short\"" } else { "" }, escape(text))
    };
    let body: String =
        rows.iter().map(|row| format!("<tr>{}</tr>\n", row.iter().map(cell).collect::<String>())).collect();
    let header: String = header.iter().map(|name| element("th", name)).collect();
    let table = format!("<div class=\"wide\"><table><tr>{header}</tr>\n{body}</table></div>\n");
    if rows.is_empty() { String::new() } else { heading(title, method) + &table }
}

/// `parts` are HTML.
pub fn row(parts: impl IntoIterator<Item = String>) -> String {
    format!("<div class=\"row\">{}</div>\n", parts.into_iter().collect::<String>())
}

pub fn folded(summary: &str, html: &str) -> String {
    format!("<details>{}{html}</details>\n", element("summary", summary))
}
