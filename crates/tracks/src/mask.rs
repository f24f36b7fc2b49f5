//! COCO run-length masks. Runs go down the columns and start with background.

use serde::{Deserialize, Serialize};

use crate::silhouette::Span;

/// Kept in the compressed text form: a recording holds many masks, and few of them are ever sampled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredMask")]
pub struct Mask {
    /// Height, then width.
    size: [u32; 2],
    counts: String,
}

#[derive(Deserialize)]
struct StoredMask {
    size: [u32; 2],
    counts: Counts,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`counts` must be a COCO run-length string or a list of run lengths")]
enum Counts {
    Text(String),
    Runs(Vec<u32>),
}

const FIRST_CHARACTER: u8 = b'0';
const DATA_BITS: i64 = 0x1f;
const SIGN_BIT: i64 = 0x10;
const MORE_BIT: i64 = 0x20;

impl TryFrom<StoredMask> for Mask {
    type Error = String;

    fn try_from(StoredMask { size: [height, width], counts }: StoredMask) -> Result<Self, String> {
        let mask = match counts {
            Counts::Text(counts) => Self { size: [height, width], counts },
            Counts::Runs(runs) => Self::from_runs(width, height, &runs),
        };
        let runs = decode(&mask.counts).ok_or("`counts` is not a COCO run-length string")?;
        let covered: u64 = runs.into_iter().map(u64::from).sum();
        let pixels = u64::from(width) * u64::from(height);
        if covered != pixels {
            return Err(format!("the mask's runs cover {covered} pixels, but its size has {pixels}"));
        }
        Ok(mask)
    }
}

impl Mask {
    /// `runs` must sum to `width * height`.
    pub fn from_runs(width: u32, height: u32, runs: &[u32]) -> Self {
        let mut counts = String::new();
        for (index, &run) in runs.iter().enumerate() {
            let mut rest = i64::from(run) - if index > 2 { i64::from(runs[index - 2]) } else { 0 };
            loop {
                let group = rest & DATA_BITS;
                rest >>= 5;
                let done = rest == if group & SIGN_BIT == 0 { 0 } else { -1 };
                counts.push(char::from(FIRST_CHARACTER + (if done { group } else { group | MORE_BIT }) as u8));
                if done {
                    break;
                }
            }
        }
        Self { size: [height, width], counts }
    }

    /// The union of the spans, which must lie in the picture.
    pub fn from_spans(width: u32, height: u32, mut spans: Vec<Span>) -> Self {
        spans.sort_unstable_by_key(|span| (span.x, span.top));
        let (mut runs, mut covered) = (Vec::new(), 0);
        for (start, end) in spans.iter().map(|span| (span.x * height + span.top, span.x * height + span.bottom)) {
            match runs.last_mut() {
                Some(run) if start <= covered => *run += end.saturating_sub(covered),
                _ => runs.extend([start - covered, end - start]),
            }
            covered = covered.max(end);
        }
        runs.extend(Some(width * height - covered).filter(|&rest| rest > 0));
        Self::from_runs(width, height, &runs)
    }

    pub fn width(&self) -> u32 {
        self.size[1]
    }

    pub fn height(&self) -> u32 {
        self.size[0]
    }

    pub fn runs(&self) -> Vec<u32> {
        decode(&self.counts).expect("checked when the mask was made")
    }
}

/// Each number is groups of five bits, lowest first; from the fourth on it is a difference from two runs earlier.
fn decode(counts: &str) -> Option<Vec<u32>> {
    let mut runs: Vec<u32> = Vec::with_capacity(counts.len());
    let (mut value, mut bits) = (0_i64, 0);
    for byte in counts.bytes() {
        let group = i64::from(byte.checked_sub(FIRST_CHARACTER).filter(|&group| group < 64 && bits < 40)?);
        value |= (group & DATA_BITS) << bits;
        bits += 5;
        if group & MORE_BIT != 0 {
            continue;
        }
        if group & SIGN_BIT != 0 {
            value |= -1 << bits;
        }
        if runs.len() > 2 {
            value += i64::from(runs[runs.len() - 2]);
        }
        runs.push(value.try_into().ok()?);
        (value, bits) = (0, 0);
    }
    (bits == 0).then_some(runs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_pycocotools() {
        for (text, width, height, runs) in
            [("321O4", 4, 3, &[3, 2, 1, 1, 5][..]), (r"e2n0?\O?HV6", 10, 40, &[85, 30, 15, 10, 30, 2, 228])]
        {
            assert_eq!(decode(text).unwrap(), runs);
            assert_eq!(Mask::from_runs(width, height, runs).counts, text);
        }
    }

    #[test]
    fn refuses_broken_strings() {
        for text in ["e", "3 2", "O", "oooooooooooooooooooo0"] {
            assert_eq!(decode(text), None, "{text}");
        }
    }
}
