//! Drawing in SVG. Neutral ink is `currentColor`, so one figure suits a light page and a dark one.

use std::fmt::Write;

use hypergrasp_tracks::geometry::Point;
pub use hypergrasp_tracks::markup::escape;

pub const INK: &str = "currentColor";
/// These keep a contrast of 3 to 1 on white and on the page's dark ground.
pub const ACCENT: &str = "#8a5cf0";
pub const LINES: [&str; 3] = [ACCENT, "#c96a12", "#7a8594"];
/// Of a 12 pixel sans-serif, generously.
pub const LETTER_WIDTH: f32 = 6.7;
const MARGIN: f32 = 16.0;

/// To about this many pixels.
pub fn shortened(text: &str, width: f32) -> String {
    let most_letters = ((width / LETTER_WIDTH) as usize).max(2);
    match text.chars().count() > most_letters {
        true => text.chars().take(most_letters - 1).chain(['…']).collect(),
        false => text.into(),
    }
}

/// With two or three digits that say something, however small it is.
pub fn number(value: f32) -> String {
    let decimals = [0.1, 0.01, 1e-3, 1e-4].iter().filter(|&&limit| value != 0.0 && value.abs() < limit).count();
    format!("{value:.*}", 2 + decimals).replace('-', "−")
}

pub const MIDDLE: &str = r#"text-anchor="middle""#;
pub const END: &str = r#"text-anchor="end""#;
pub const BOLD: &str = r#"font-weight="600""#;
/// It shows only in the page, whose styles undo this.
pub const LINK: &str = r#"class="link" display="none""#;
/// For text on a video.
pub const HALO: &str =
    r##"fill="#fff" stroke="#10151d" stroke-width="3" stroke-linejoin="round" paint-order="stroke""##;
pub const FAINT: &str = r#"opacity=".72""#;

#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    pub title: String,
    pub width: f32,
    pub height: f32,
    body: String,
}

impl Figure {
    pub(crate) fn new(title: &str, [width, height]: Point) -> Self {
        Self { title: title.into(), width, height, body: String::new() }
    }

    pub(crate) fn add(&mut self, markup: std::fmt::Arguments) {
        let _ = self.body.write_fmt(markup);
    }

    /// `styles` are attributes, such as [`MIDDLE`].
    pub(crate) fn text(&mut self, [x, y]: Point, styles: &[&str], text: &str) {
        self.add(format_args!(r#"<text x="{x:.1}" y="{y:.1}" {}>{}</text>"#, styles.join(" "), escape(text)));
    }

    /// Breaks lines at spaces, and returns the y below the last.
    pub(crate) fn paragraph(&mut self, [x, mut y]: Point, width: f32, styles: &[&str], text: &str) -> f32 {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ').map(|word| shortened(word, width)) {
            match lines
                .last_mut()
                .filter(|line| (line.chars().count() + word.chars().count()) as f32 * LETTER_WIDTH < width)
            {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word),
            }
        }
        for line in lines {
            self.text([x, y], styles, &line);
            y += 17.0;
        }
        y
    }

    pub(crate) fn rect(&mut self, [x, y]: Point, [width, height]: Point, colour: &str, opacity: f32, more: &str) {
        self.add(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}" fill="{colour}" fill-opacity="{opacity:.2}" {more}/>"#,
            width.max(0.0),
            height.max(0.0)
        ));
    }

    /// A rectangle that takes clicks. `data` is the attributes that tell the page what they mean.
    pub(crate) fn target(&mut self, corner: Point, size: Point, data: &str) {
        self.rect(corner, size, INK, 0.0, &format!(r#"class="target" {data}"#));
    }

    pub(crate) fn line(
        &mut self,
        [x1, y1]: Point,
        [x2, y2]: Point,
        colour: &str,
        [width, opacity]: [f32; 2],
        more: &str,
    ) {
        self.add(format_args!(
            r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}" stroke-width="{width:.2}" stroke-opacity="{opacity:.2}" {more}/>"#
        ));
    }

    pub(crate) fn dot(&mut self, [x, y]: Point, radius: f32, colour: &str, more: &str) {
        self.add(format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" fill="{colour}" {more}/>"#));
    }

    /// Draws another figure in this one, and makes room for it.
    pub(crate) fn place(&mut self, [x, y]: Point, other: &Self) {
        let Self { width, height, body, .. } = other;
        self.add(format_args!(r#"<svg x="{x}" y="{y}" width="{width}" height="{height}">{body}</svg>"#));
        (self.width, self.height) = (self.width.max(x + width), self.height.max(y + height));
    }

    /// The parts side by side, as far as they fit.
    pub fn row(title: &str, parts: &[Self], width: f32) -> Self {
        let (mut all, mut corner) = (Self::new(title, [0.0; 2]), [0.0; 2]);
        for part in parts {
            if corner[0] > 0.0 && corner[0] + part.width > width {
                corner = [0.0, all.height + 12.0];
            }
            all.place(corner, part);
            corner[0] += part.width + 12.0;
        }
        all
    }

    /// The same over a picture, which is given by its address.
    pub fn over(&self, picture: &str) -> Self {
        let Self { width, height, body, .. } = self;
        let picture = format!(
            r#"<image width="{width}" height="{height}" preserveAspectRatio="none" href="{}"/>"#,
            escape(picture)
        );
        Self { body: picture + body, ..self.clone() }
    }

    /// The same under its title.
    pub fn titled(&self) -> Self {
        let mut titled = Self::new(&self.title, [self.width.max(360.0), 0.0]);
        let below = titled.paragraph([0.0, 15.0], titled.width / 1.25, &[BOLD, r#"font-size="14""#], &self.title);
        titled.place([0.0, below - 6.0], self);
        titled
    }

    /// For a web page, whose colours and font it takes.
    pub fn inline(&self) -> String {
        let Self { width, height, body, title } = self;
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" role="img" aria-label="{}" font-size="12" fill="currentColor">{body}</svg>"#,
            escape(title)
        )
    }

    /// A file of its own, on white.
    pub fn standalone(&self) -> String {
        let Self { width, height, body, title } = self.titled();
        let [width, height] = [width, height].map(|side| (side + 2.0 * MARGIN).ceil());
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12" color="#1c2430" fill="currentColor"><title>{}</title><rect width="100%" height="100%" fill="#fff"/><g transform="translate({MARGIN} {MARGIN})">{body}</g></svg>"##,
            escape(&title)
        )
    }
}
