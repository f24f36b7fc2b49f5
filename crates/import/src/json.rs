//! JSON that may be larger than memory, a member at a time.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::marker::PhantomData;
use std::path::Path;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use crate::Error;
use crate::job::Parsed;

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Parsed<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
        match error.inner().is_eof() {
            true => format!("the file is cut short ({error}); export it again"),
            false => error.to_string(),
        }
    })
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(&crate::read_text(path)?).map_err(|problem| Error::in_file(path, problem))
}

struct Members<'a, T> {
    /// The member of the outer object to go into, if any.
    within: Option<&'a str>,
    take: &'a mut dyn FnMut(String, T) -> Parsed<()>,
    kind: PhantomData<T>,
}

/// Gives `take` each member of an object with its key, or of a list with its place.
pub(crate) fn stream<T: DeserializeOwned>(
    path: &Path,
    within: Option<&str>,
    mut take: impl FnMut(String, T) -> Parsed<()>,
) -> Result<(), Error> {
    let mut read = || -> Result<(), Box<dyn std::error::Error>> {
        let mut file = BufReader::with_capacity(1 << 16, std::fs::File::open(path)?);
        if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            file.consume(3);
        }
        Ok(Members { within, take: &mut take, kind: PhantomData }
            .deserialize(&mut serde_json::Deserializer::from_reader(file))?)
    };
    read().map_err(|error| Error::in_file(path, error))
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Members<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Members<'_, T> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut missing = self.within;
        while let Some(key) = map.next_key::<String>()? {
            match self.within {
                None => (self.take)(key, map.next_value()?).map_err(A::Error::custom)?,
                Some(wanted) if wanted == key => {
                    map.next_value_seed(Members { within: None, take: &mut *self.take, kind: PhantomData })?;
                    missing = None;
                }
                Some(_) => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        missing.map_or(Ok(()), |name| Err(A::Error::custom(format_args!("expected a member `{name}`"))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for place in 0_usize.. {
            let Some(item) = list.next_element()? else { break };
            (self.take)(place.to_string(), item).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}
