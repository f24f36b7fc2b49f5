//! Users' text in XML, SVG and HTML.

/// Safe between tags and in double quotes. What XML cannot hold becomes a space.
pub fn escape(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
