//! A label's verbs, prepositions and nouns, from its words.

use crate::recording::Parts;

/// Of two that start alike, the longer comes first. Adverbs of direction count, as in the paper.
const PREPOSITIONS: &str = "in front of|away from|on top of|out of|off of|next to|closer to|above|across|against|along|apart|around|\
    away|behind|below|beside|down|from|inside|into|in|near|off|onto|on|out|over|past|through|together|towards|toward|to|underneath|under|up|with";
/// After these, "to" starts a verb.
const AUXILIARIES: [&str; 5] = ["pretending", "trying", "failing", "pretend", "try"];
const FILLERS: [&str; 14] =
    ["a", "an", "the", "it", "its", "and", "but", "or", "so", "that", "then", "of", "is", "something"];

impl Parts {
    /// Nouns are in brackets, as in "Putting [something] next to [something]", or else are the words left over.
    pub fn of_label(label: &str) -> Self {
        let (mut parts, mut outside) = (Self::default(), String::new());
        for piece in label.to_lowercase().replace(['_', '-', ','], " ").split('[') {
            let (noun, rest) = piece.split_once(']').map_or((None, piece), |(noun, rest)| (Some(noun), rest));
            parts.nouns.extend(noun.map(|noun| noun.trim().into()));
            outside += &format!(" {rest}");
        }
        let (words, has_brackets) = (Vec::from_iter(outside.split_whitespace()), !parts.nouns.is_empty());
        let (mut index, mut expects_verb) = (0, true);
        while let Some(&word) = words.get(index) {
            let starts_here = |phrase: &&str| words[index..].starts_with(&Vec::from_iter(phrase.split(' ')));
            let is_infinitive = word == "to" && index > 0 && AUXILIARIES.contains(&words[index - 1]);
            match PREPOSITIONS.split('|').find(starts_here) {
                _ if is_infinitive || FILLERS.contains(&word) => {}
                _ if expects_verb => parts.verbs.push(word.into()),
                Some(phrase) => {
                    parts.prepositions.push(phrase.into());
                    index += phrase.matches(' ').count();
                }
                None if word.ends_with("ing") && !word.ends_with("thing") => parts.verbs.push(word.into()),
                None => parts.nouns.extend((!has_brackets).then(|| word.into())),
            }
            (index, expects_verb) = (index + 1, is_infinitive);
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_cut_into_their_parts() {
        for (label, expected) in [
            ("Putting [something] next to [something]", "putting / next to / something,something"),
            ("Pretending to take [a cup] out of [a box]", "pretending,take / out of / a cup,a box"),
            ("Lifting [something] up completely, then letting it drop down", "lifting,letting / up,down / something"),
            ("take_out espresso", "take / out / espresso"),
            ("pushes from", "pushes / from / "),
        ] {
            let Parts { verbs, prepositions, nouns } = Parts::of_label(label);
            assert_eq!([verbs, prepositions, nouns].map(|it| it.join(",")).join(" / "), expected);
        }
    }
}
