//! The data that filters ask about, read only along the paths that they name.
//!
//! However large or deep the rest is, no customer's filter can make a publish fail. An object's
//! fields are remembered for the next filter, unless there are very many. An array's elements are
//! read one at a time, and never kept.

use std::{cell::OnceCell, collections::HashMap, fmt};

use bytes::Bytes;
use hookgate_providers::form_fields;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};

use super::path::dotted;

/// Each level costs stack, and another pass over its text.
const DEEPEST: usize = 128;
const MOST_FIELDS_KEPT: usize = 1024;

/// Bytes that may be JSON or a form.
pub(crate) struct Document<'a> {
    text: &'a [u8],
    content_type: &'a str,
    root: OnceCell<Node>,
}

/// One value, as its JSON text.
#[derive(Default)]
pub(super) struct Node {
    text: Bytes,
    depth: usize,
    /// A form has only text, so its text may stand for a number or a truth value.
    pub is_from_form: bool,
    /// `None` inside if there are too many to keep.
    fields: OnceCell<Option<HashMap<String, Node>>>,
    scalar: OnceCell<Option<Value>>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self::of_type("", text)
    }

    pub fn of_type(content_type: &'a str, text: &'a [u8]) -> Self {
        Self { text, content_type, root: OnceCell::new() }
    }

    pub(super) fn root(&self) -> &Node {
        self.root.get_or_init(|| {
            let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.text);
            // JSON comes first, because `curl -d` and its like call that a form too.
            let json = Node::json(text.trim_ascii().to_vec());
            if json.is_object() || json.is_array() {
                return json;
            }
            let fields = form_fields(self.content_type, text);
            let fields =
                Vec::from_iter(fields.into_iter().map(|(name, text)| (name.into(), text.into())));
            if fields.is_empty() { json } else { Node::form(fields) }
        })
    }
}

impl Node {
    fn json(text: impl Into<Bytes>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A field that comes several times is an array.
    fn form(pairs: Vec<(String, String)>) -> Self {
        // GitHub and Slack put their JSON in a field of this name.
        let payload = pairs.iter().find(|(name, _)| name == "payload");
        let payload = payload.map(|(_, text)| Self::json(text.trim().to_owned()));

        let mut texts = HashMap::<_, Vec<_>>::new();
        for (name, text) in pairs {
            texts.entry(dotted(&name)).or_default().push(text);
        }
        let field = |(name, mut texts): (String, Vec<String>)| {
            let value = if texts.len() == 1 { Value::from(texts.remove(0)) } else { texts.into() };
            (name, Self { is_from_form: true, ..Self::json(value.to_string()) })
        };
        let mut fields: HashMap<_, _> = texts.into_iter().map(field).collect();

        if let Some(payload) = payload.filter(Self::is_object) {
            fields.insert("payload".into(), Self::json(payload.text.clone()));
            payload.each_child(|name, text| _ = fields.insert(name, payload.child(text)));
        }
        Self { fields: Some(fields).into(), ..Self::default() }
    }

    pub fn is_array(&self) -> bool {
        self.text.starts_with(b"[")
    }

    fn is_object(&self) -> bool {
        self.text.starts_with(b"{")
    }

    /// `None` for an array or an object.
    pub fn scalar(&self) -> Option<&Value> {
        let is_scalar = !self.is_array() && !self.is_object();
        self.scalar.get_or_init(|| is_scalar.then(|| self.value())?).as_ref()
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn value(&self) -> Option<Value> {
        serde_json::from_slice(&self.text).ok()
    }

    /// `None` if there is no such field.
    pub fn test_field(&self, name: &str, test: &dyn Fn(&Self) -> bool) -> Option<bool> {
        if let Some(fields) = self.fields.get_or_init(|| self.few_fields()) {
            return fields.get(name).map(test);
        }
        let mut found = None;
        self.each_child(|own, text| {
            if own == name {
                found = Some(self.child(text));
            }
        });
        found.as_ref().map(test)
    }

    /// The test is given each element with its index, until one passes.
    pub fn any_element(&self, test: impl Fn(usize, &Self) -> bool) -> bool {
        let (mut index, mut passed) = (0, false);
        self.each_child(|_, text| {
            passed = passed || test(index, &self.child(text));
            index += 1;
        });
        passed
    }

    fn few_fields(&self) -> Option<HashMap<String, Self>> {
        let mut fields = HashMap::new();
        if self.is_object() {
            self.each_child(|name, text| {
                if fields.len() <= MOST_FIELDS_KEPT {
                    fields.insert(name, self.child(text));
                }
            });
        }
        (fields.len() <= MOST_FIELDS_KEPT).then_some(fields)
    }

    fn child(&self, text: &RawValue) -> Self {
        let text = self.text.slice_ref(text.get().as_bytes());
        Self { depth: self.depth + 1, is_from_form: self.is_from_form, ..Self::json(text) }
    }

    /// Visits an object's fields, or an array's elements under an empty name.
    fn each_child(&self, visit: impl FnMut(String, &RawValue)) {
        if self.depth < DEEPEST {
            // Text that is not JSON has no children past its first mistake.
            let _ =
                serde_json::Deserializer::from_slice(&self.text).deserialize_any(Children(visit));
        }
    }
}

struct Children<F>(F);

impl<'de, F: FnMut(String, &RawValue)> Visitor<'de> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some((name, text)) = fields.next_entry()? {
            self.0(name, text);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(text) = elements.next_element()? {
            self.0(String::new(), text);
        }
        Ok(())
    }
}
