//! A lesson file: a little of Markdown, described in `docs/teaching.md`.

#[derive(Clone, Default)]
pub struct Lesson {
    pub title: String,
    /// The fragment of an address.
    pub start: String,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub enum Part {
    Heading(String),
    Paragraph(String),
    Question(Vec<Choice>),
}

#[derive(Clone)]
pub struct Choice {
    pub text: String,
    pub is_right: bool,
    /// Shown once it is chosen.
    pub reply: String,
}

impl Lesson {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut lesson, mut is_new_block) = (Self::default(), true);
        for line in text.lines().map(str::trim) {
            let boxed =
                line.strip_prefix(['-', '*']).and_then(|rest| rest.trim_start().strip_prefix('[')?.split_once(']'));
            if let Some(title) = line.strip_prefix("# ") {
                lesson.title = title.into();
            } else if let Some(heading) = line.strip_prefix("## ") {
                lesson.parts.push(Part::Heading(heading.into()));
            } else if let Some(link) = line.strip_prefix("[Start](").and_then(|rest| rest.strip_suffix(')')) {
                lesson.start = link.split_once('#').map_or("", |(_, fragment)| fragment).into();
            } else if let Some((mark, rest)) = boxed {
                let (text, reply) = rest.split_once('|').unwrap_or((rest, ""));
                let choice = Choice {
                    text: text.trim().into(),
                    is_right: mark.trim().eq_ignore_ascii_case("x"),
                    reply: reply.trim().into(),
                };
                match lesson.parts.last_mut() {
                    Some(Part::Question(choices)) => choices.push(choice),
                    _ => lesson.parts.push(Part::Question(vec![choice])),
                }
            } else if !line.is_empty() {
                match lesson.parts.last_mut() {
                    Some(Part::Paragraph(text)) if !is_new_block => *text += &format!(" {line}"),
                    _ => lesson.parts.push(Part::Paragraph(line.into())),
                }
            }
            is_new_block = line.is_empty();
        }
        let has_no_answer =
            |part: &Part| matches!(part, Part::Question(choices) if !choices.iter().any(|it| it.is_right));
        match (lesson.title.is_empty(), lesson.parts.iter().any(has_no_answer)) {
            (true, _) => Err("a lesson needs a title, on a line that starts with \"# \"".into()),
            (_, true) => Err("each question needs a right answer, marked \"- [x]\"".into()),
            _ => Ok(lesson),
        }
    }
}
