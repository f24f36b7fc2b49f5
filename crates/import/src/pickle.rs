//! Python's pickles, read as data: nothing in one is ever run. The libraries for them lose NumPy's arrays, or hold the
//! whole file in memory. Here long strings stay in the file until they are asked for.

use std::collections::HashMap;
use std::io::{BufRead, Read, Seek, SeekFrom};

use crate::job::Parsed;

const LONGEST_HELD: u64 = 64;
const MOST_VALUES: usize = 50_000_000;
const CALLABLES: [&str; 8] =
    ["_reconstruct", "_frombuffer", "scalar", "ndarray", "dtype", "encode", "bytes", "OrderedDict"];
const MODULES: [&str; 5] = ["numpy", "_codecs", "builtins", "__builtin__", "collections"];

/// An index into a pickle's values, which may refer to each other in any way.
pub(crate) type Id = usize;

enum Value {
    Nothing,
    Number(f64),
    /// Where it is in the file, and whether it is UTF-8.
    Far(u64, u64, bool),
    Near(Vec<u8>, bool),
    /// A list, a tuple, or a dictionary's keys and values in turn.
    Items(Vec<Id>),
    Dictionary(Vec<Id>),
    Global(&'static str),
    /// With its arguments, and the state that it was then given.
    Call(&'static str, Id, Option<Id>),
}

pub(crate) struct Pickle {
    values: Vec<Value>,
    pub root: Id,
}

pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

const DAMAGED: &str = "the pickle is damaged or cut short";

fn take<const N: usize>(file: &mut impl Read) -> Parsed<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes).map_err(|_| DAMAGED.into())
}

fn unsigned(file: &mut impl Read, bytes: usize) -> Parsed<u64> {
    (0..bytes).try_fold(0, |sum, place| Ok(sum | u64::from(take::<1>(file)?[0]) << (8 * place)))
}

fn global(module: &str, name: &str) -> Parsed<Value> {
    let known = CALLABLES
        .into_iter()
        .find(|it| *it == name)
        .filter(|_| MODULES.contains(&module.split('.').next().unwrap_or_default()));
    known.map(Value::Global).ok_or(format!("it calls {module}.{name}, and only plain data and NumPy's arrays are read"))
}

impl Pickle {
    pub fn read(file: &mut (impl BufRead + Seek)) -> Parsed<Self> {
        let (mut all, mut stack, mut marks, mut memo) =
            (Self { values: Vec::new(), root: 0 }, Vec::<Id>::new(), Vec::new(), HashMap::new());
        while all.values.len() < MOST_VALUES {
            let code = take::<1>(file)?[0];
            let mut popped = |count: Option<usize>| {
                let start = count.map_or(marks.pop_if(|_| count.is_none()), |count| stack.len().checked_sub(count));
                start.filter(|&start| start <= stack.len()).map(|start| stack.split_off(start)).ok_or(DAMAGED)
            };
            let value = match code {
                b'.' => return Ok(Self { root: popped(Some(1))?[0], ..all }),
                b'N' => Value::Nothing,
                0x88 | 0x89 => Value::Number(f64::from(code == 0x88)),
                b'K' | b'M' => Value::Number(unsigned(file, 1 + usize::from(code == b'M'))? as f64),
                b'J' => Value::Number(i32::from_le_bytes(take(file)?).into()),
                b'G' => Value::Number(f64::from_be_bytes(take(file)?)),
                0x8a => {
                    let bytes = (0..unsigned(file, 1)?).map(|_| Ok(take::<1>(file)?[0])).collect::<Parsed<Vec<_>>>()?;
                    let sign = -f64::from(bytes.last().is_some_and(|&it| it > 127));
                    Value::Number(bytes.iter().rev().fold(sign, |sum, &byte| 256.0 * sum + f64::from(byte)))
                }
                0x8c | b'X' | 0x8d | b'C' | b'U' | b'B' | b'T' | 0x8e | 0x96 => {
                    let width = if matches!(code, 0x8c | b'C' | b'U') {
                        1
                    } else if matches!(code, b'X' | b'B' | b'T') {
                        4
                    } else {
                        8
                    };
                    let (length, is_text) = (unsigned(file, width)?, matches!(code, 0x8c | b'X' | 0x8d));
                    if length <= LONGEST_HELD {
                        Value::Near((0..length).map(|_| Ok(take::<1>(file)?[0])).collect::<Parsed<_>>()?, is_text)
                    } else {
                        let start = file.stream_position().map_err(|_| DAMAGED)?;
                        file.seek_relative(length.try_into().map_err(|_| DAMAGED)?).map_err(|_| DAMAGED)?;
                        Value::Far(start, length, is_text)
                    }
                }
                b']' | b')' => Value::Items(Vec::new()),
                b'}' => Value::Dictionary(Vec::new()),
                b't' => Value::Items(popped(None)?),
                0x85..=0x87 => Value::Items(popped(Some(usize::from(code - 0x84)))?),
                b'c' => {
                    let mut lines = file.by_ref().take(400).lines().map(|line| line.map_err(|_| DAMAGED));
                    global(&lines.next().ok_or(DAMAGED)??, &lines.next().ok_or(DAMAGED)??)?
                }
                0x93 => {
                    let names = popped(Some(2))?;
                    global(all.short_text(names[0]).ok_or(DAMAGED)?, all.short_text(names[1]).ok_or(DAMAGED)?)?
                }
                b'R' => match popped(Some(2))?[..] {
                    [callable, _] if matches!(all.values[callable], Value::Global("OrderedDict")) => {
                        Value::Dictionary(Vec::new())
                    }
                    [callable, arguments] if let Value::Global(name) = all.values[callable] => {
                        Value::Call(name, arguments, None)
                    }
                    _ => return Err(DAMAGED.into()),
                },
                b'a' | b's' | b'b' | b'e' | b'u' => {
                    let more =
                        popped([(b'a', 1), (b'b', 1), (b's', 2)].into_iter().find(|it| it.0 == code).map(|it| it.1))?;
                    match &mut all.values[*stack.last().ok_or(DAMAGED)?] {
                        Value::Call(_, _, state) if code == b'b' => *state = Some(more[0]),
                        Value::Items(items) | Value::Dictionary(items) if code != b'b' => items.extend(more),
                        _ => return Err(DAMAGED.into()),
                    }
                    continue;
                }
                _ => {
                    match code {
                        0x80 | 0x95 => unsigned(file, if code == 0x80 { 1 } else { 8 }).map(drop)?,
                        b'(' => marks.push(stack.len()),
                        0x98 => {}
                        b'q' | b'r' | 0x94 => {
                            let key = if code == 0x94 {
                                memo.len() as u64
                            } else {
                                unsigned(file, if code == b'q' { 1 } else { 4 })?
                            };
                            memo.insert(key, *stack.last().ok_or(DAMAGED)?);
                        }
                        b'h' | b'j' => {
                            stack.push(*memo.get(&unsigned(file, if code == b'h' { 1 } else { 4 })?).ok_or(DAMAGED)?)
                        }
                        _ => {
                            return Err(format!(
                                "not a pickle of plain data in protocol 2 to 5 (it has the opcode {code:#x})"
                            ));
                        }
                    }
                    continue;
                }
            };
            stack.push(all.values.len());
            all.values.push(value);
        }
        Err(format!("the limit is {MOST_VALUES} values in a pickle"))
    }

    fn short_text(&self, id: Id) -> Option<&str> {
        if let Value::Near(bytes, _) = &self.values[id] { str::from_utf8(bytes).ok() } else { None }
    }

    /// Empty for anything but a list or a tuple.
    pub fn items(&self, id: Id) -> &[Id] {
        if let Value::Items(items) = &self.values[id] { items } else { &[] }
    }

    pub fn entries(&self, id: Id) -> impl Iterator<Item = (&str, Id)> {
        let items = if let Value::Dictionary(items) = &self.values[id] { &items[..] } else { &[] };
        items.as_chunks().0.iter().filter_map(|&[key, value]| Some((self.short_text(key)?, value)))
    }

    pub fn get(&self, id: Id, key: &str) -> Option<Id> {
        self.entries(id).find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub fn text(&self, id: Id, file: &mut (impl Read + Seek)) -> Option<String> {
        String::from_utf8(self.stored(id, file)?).ok()
    }

    fn stored(&self, id: Id, file: &mut (impl Read + Seek)) -> Option<Vec<u8>> {
        match self.values[id] {
            Value::Near(ref bytes, _) => Some(bytes.clone()),
            Value::Far(start, length, _) => {
                let mut bytes = Vec::new();
                file.seek(SeekFrom::Start(start))
                    .and_then(|_| file.take(length).read_to_end(&mut bytes))
                    .ok()
                    .map(|_| bytes)
            }
            _ => None,
        }
    }

    /// Protocol 2 writes bytes as the text whose letters have those numbers.
    pub fn bytes(&self, id: Id, file: &mut (impl Read + Seek)) -> Option<Vec<u8>> {
        match self.values[id] {
            Value::Call("encode", arguments, _) => {
                self.text(*self.items(arguments).first()?, file)?.chars().map(|it| u8::try_from(it).ok()).collect()
            }
            Value::Call("bytes", ..) => Some(Vec::new()),
            Value::Near(_, false) | Value::Far(_, _, false) => self.stored(id, file),
            _ => None,
        }
    }

    pub fn number(&self, id: Id, file: &mut (impl Read + Seek)) -> Option<f64> {
        if let Value::Number(number) = self.values[id] {
            Some(number)
        } else {
            Some((*self.array(id, file)?.values.first()?).into())
        }
    }

    /// Row by row, whatever the order in which it is stored.
    pub fn array(&self, id: Id, file: &mut (impl Read + Seek)) -> Option<Array> {
        let Value::Call(callable, arguments, state) = self.values[id] else { return None };
        let (shape, kind, is_by_columns, data) = match (callable, self.items(state.unwrap_or(arguments))) {
            ("_reconstruct", &[_, shape, kind, order, data]) => {
                (self.items(shape), kind, matches!(self.values[order], Value::Number(1.0)), data)
            }
            ("_frombuffer", &[data, kind, shape, order]) => {
                (self.items(shape), kind, self.short_text(order) == Some("F"), data)
            }
            ("scalar", &[kind, data]) => (&[][..], kind, false, data),
            _ => return None,
        };
        let shape = shape
            .iter()
            .map(|&side| if let Value::Number(it) = self.values[side] { Some(it as usize) } else { None })
            .collect::<Option<Vec<_>>>()?;
        let Value::Call("dtype", name, Some(details)) = self.values[kind] else { return None };
        let (name, bytes) = (self.short_text(*self.items(name).first()?)?, self.bytes(data, file)?);
        fn each<const N: usize>(bytes: &[u8], read: fn([u8; N]) -> f32) -> Vec<f32> {
            bytes.as_chunks().0.iter().copied().map(read).collect()
        }
        let values = match name {
            _ if self.short_text(*self.items(details).get(1)?) == Some(">") => return None,
            "f2" => each(&bytes, |it| half::f16::from_le_bytes(it).to_f32()),
            "f4" => each(&bytes, f32::from_le_bytes),
            "f8" => each(&bytes, |it| f64::from_le_bytes(it) as f32),
            "i2" => each(&bytes, |it| i16::from_le_bytes(it).into()),
            "i4" => each(&bytes, |it| i32::from_le_bytes(it) as f32),
            "i8" => each(&bytes, |it| i64::from_le_bytes(it) as f32),
            _ => return None,
        };
        (shape.iter().try_fold(1_usize, |all, &side| all.checked_mul(side))? == values.len()).then_some(())?;
        let stored_at = |index: usize| {
            shape.iter().rev().fold((index, 0), |(rest, place), &side| (rest / side, place * side + rest % side)).1
        };
        Some(Array {
            values: if is_by_columns {
                (0..values.len()).map(|index| values[stored_at(index)]).collect()
            } else {
                values
            },
            shape,
        })
    }
}
