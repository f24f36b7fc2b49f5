//! JSON as trackers and data frames write it: names that are numbers, and counts that are floats.

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Trimmed, so that "pour " and "pour" are one class; a blank is none.
pub fn optional_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(D::Error::custom("expected a name or a number")),
    }
}

pub fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    optional_name(deserializer).map(Option::unwrap_or_default)
}

pub fn names_by_key<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<std::collections::BTreeMap<String, String>, D::Error> {
    #[derive(Deserialize)]
    struct Name(#[serde(deserialize_with = "name")] String);
    let names = std::collections::BTreeMap::<String, Name>::deserialize(deserializer)?;
    Ok(names.into_iter().map(|(key, Name(name))| (key, name)).collect())
}

pub fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let number = f64::deserialize(deserializer)?;
    let is_whole = f64::from(number as u32) == number;
    is_whole
        .then_some(number as u32)
        .ok_or_else(|| D::Error::invalid_value(Unexpected::Float(number), &"a whole number from 0"))
}

#[derive(Deserialize)]
struct Whole(#[serde(deserialize_with = "whole")] u32);

pub fn wholes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
    optional_wholes(deserializer).map(Option::unwrap_or_default)
}

pub fn optional_wholes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u32>>, D::Error> {
    let numbers = Option::<Vec<Whole>>::deserialize(deserializer)?;
    Ok(numbers.map(|numbers| numbers.into_iter().map(|Whole(number)| number).collect()))
}
