//! YAML as a tree in which each value remembers its line.

use std::fmt;

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use serde_saphyr::Spanned;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Node {
    pub value: Value,
    #[serde(skip)]
    pub line: u64,
    /// Where a scalar is in the file's text.
    #[serde(skip)]
    bytes: Option<std::ops::Range<usize>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Bool(bool),
    /// As JSON.
    Number(Box<RawValue>),
    Text(String),
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
}

impl Node {
    pub fn field(&self, name: &str) -> Option<&Self> {
        if let Value::Map(fields) = &self.value { fields.get(name) } else { None }
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        if let Value::Text(text) = &self.field(field)?.value { Some(text) } else { None }
    }

    pub fn items(&self, field: &str) -> &[Self] {
        match self.field(field).map(|list| &list.value) {
            Some(Value::List(items)) => items,
            _ => &[],
        }
    }

    /// A scalar as it was typed, which tells `1.10` from `1.1`.
    pub fn as_typed<'a>(&self, file: &'a str) -> Option<&'a str> {
        file.get(self.bytes.clone()?)
    }

    /// The line of a path such as `.endpoints[1].url`, or of as much of it as is there.
    pub fn line_of(&self, path: &str) -> u64 {
        let next = || match &self.value {
            Value::List(items) => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                Some((items.get(index.parse::<usize>().ok()?)?, rest))
            }
            // A name may have dots in it, so the longest one that fits is taken.
            Value::Map(fields) => (fields.iter())
                .filter_map(|(name, node)| {
                    Some((node, path.strip_prefix('.')?.strip_prefix(name.as_str())?))
                })
                .filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[']))
                .min_by_key(|(_, rest)| rest.len()),
            _ => None,
        };
        next().map_or(self.line, |(node, rest)| node.line_of(rest))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(from)?;
        let span = defined.span().byte_offset().zip(defined.span().byte_len());
        let bytes = span.map(|(start, length)| start as usize..(start + length) as usize);
        Ok(Self { value, line: defined.line(), bytes })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a number, true, false, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| from.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut fields = IndexMap::new();
        while let Some((name, mut node)) = from.next_entry::<Spanned<String>, Node>()? {
            // A list or a map starts on the line after its name, where a reader would not look.
            node.line = name.defined.line();
            fields.insert(name.value, node);
        }
        Ok(Value::Map(fields))
    }
}

fn number(value: impl Serialize) -> Value {
    serde_json::value::to_raw_value(&value).map_or(Value::Null, Value::Number)
}
