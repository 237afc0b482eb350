//! The data that filters ask about, read only along the paths that they name.
//!
//! However large or deep the rest is, no customer's filter can make a publish fail. JSON is read
//! where it lies. An object's fields are remembered for the next filter; if there are very many,
//! only those that were asked for. An array's elements are read one at a time, and never kept.

use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    collections::HashMap,
    fmt,
    ops::{ControlFlow, Deref},
};

use bytes::Bytes;
use hookgate_providers::form_fields;
use serde::{
    Deserialize,
    de::{Deserializer, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// Each level costs stack, and another pass over its text.
const DEEPEST: usize = 128;
const MOST_FIELDS_KEPT: usize = 1024;
/// Text over this size can hold thousands of objects, so each of those keeps fewer fields.
const LARGE_BYTES: usize = 256 << 10;
const MOST_FIELDS_KEPT_IN_LARGE: usize = 32;

/// Bytes that may be JSON or a form.
pub(crate) struct Document<'a> {
    text: &'a [u8],
    content_type: &'a str,
    root: OnceCell<Node<'a>>,
}

/// One value, as its JSON text.
pub(super) struct Node<'a> {
    text: Text<'a>,
    depth: usize,
    is_in_large: bool,
    /// A form has only text, so its text may stand for a number or a truth value.
    pub is_from_form: bool,
    fields: OnceCell<Fields<'a>>,
    /// The object in a form's `payload` field, whose fields count as the form's own.
    payload: Option<Box<Self>>,
    scalar: OnceCell<Option<Value>>,
}

#[derive(Clone)]
enum Text<'a> {
    InData(&'a [u8]),
    /// Made from a form's field.
    Decoded(Bytes),
}

enum Fields<'a> {
    All(HashMap<String, Node<'a>>),
    /// `None` for a name that is not there.
    AskedFor(RefCell<HashMap<String, Option<Text<'a>>>>),
}

impl Deref for Text<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::InData(text) => text,
            Self::Decoded(text) => text,
        }
    }
}

impl Text<'_> {
    /// `part` must lie in this text.
    fn part(&self, part: &RawValue) -> Self {
        let part = part.get().as_bytes();
        match self {
            Self::InData(text) => {
                let start = part.as_ptr().addr() - text.as_ptr().addr();
                Self::InData(&text[start..start + part.len()])
            }
            Self::Decoded(text) => Self::Decoded(text.slice_ref(part)),
        }
    }
}

impl<'a> Document<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self::of_type("", text)
    }

    pub fn of_type(content_type: &'a str, text: &'a [u8]) -> Self {
        Self { text, content_type, root: OnceCell::new() }
    }

    pub(super) fn root(&self) -> &Node<'a> {
        self.root.get_or_init(|| {
            let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.text);
            // JSON comes first, because `curl -d` and its like call that a form too.
            let json = Node::json(Text::InData(text.trim_ascii()));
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

impl<'a> Node<'a> {
    fn json(text: Text<'a>) -> Self {
        let (fields, scalar) = Default::default();
        Self {
            text,
            depth: 0,
            is_in_large: false,
            is_from_form: false,
            fields,
            payload: None,
            scalar,
        }
    }

    fn decoded(text: String) -> Self {
        Self::json(Text::Decoded(text.into()))
    }

    /// A field that comes several times is an array.
    fn form(pairs: Vec<(String, String)>) -> Self {
        // GitHub and Slack put their JSON in a field of this name.
        let payload = pairs.iter().find(|(name, _)| name == "payload");
        let payload = payload.map(|(_, text)| Self::decoded(text.trim().to_owned()));
        let payload = payload.filter(Self::is_object).map(Box::new);

        let mut texts = HashMap::<_, Vec<_>>::new();
        for (name, text) in pairs {
            texts.entry(dotted(&name)).or_default().push(text);
        }
        let field = |(name, mut texts): (String, Vec<String>)| {
            let value = if texts.len() == 1 { Value::from(texts.remove(0)) } else { texts.into() };
            (name, Self { is_from_form: true, ..Self::decoded(value.to_string()) })
        };
        let mut fields: HashMap<_, _> = texts.into_iter().map(field).collect();

        if let Some(payload) = &payload {
            fields.insert("payload".into(), Self::json(payload.text.clone()));
        }
        Self { fields: Fields::All(fields).into(), payload, ..Self::json(Text::InData(b"")) }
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

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn value(&self) -> Option<Value> {
        serde_json::from_slice(&self.text).ok()
    }

    /// `None` if there is no such field.
    pub fn test_field(&self, name: &str, test: &dyn Fn(&Self) -> bool) -> Option<bool> {
        if let Some(passed) = self.payload.as_ref().and_then(|it| it.test_field(name, test)) {
            return Some(passed);
        }
        let asked_for = match self.fields.get_or_init(|| self.read_fields()) {
            Fields::All(fields) => return fields.get(name).map(test),
            Fields::AskedFor(asked_for) => asked_for,
        };
        let known = asked_for.borrow().get(name).cloned();
        let found = known.unwrap_or_else(|| {
            let found = self.find_field(name);
            if asked_for.borrow().len() < MOST_FIELDS_KEPT {
                asked_for.borrow_mut().insert(name.into(), found.clone());
            }
            found
        });
        found.map(|text| test(&self.child(text)))
    }

    /// The test is given each element with its index, until one passes.
    pub fn any_element(&self, test: impl Fn(usize, &Self) -> bool) -> bool {
        let (mut index, mut passed) = (0, false);
        self.each_child(|_, text| {
            passed = test(index, &self.child(self.text.part(text)));
            index += 1;
            stop_if(passed)
        });
        passed
    }

    fn read_fields(&self) -> Fields<'a> {
        let most = if self.is_in_large { MOST_FIELDS_KEPT_IN_LARGE } else { MOST_FIELDS_KEPT };
        let mut fields = HashMap::new();
        if self.is_object() {
            self.each_child(|name, text| {
                fields.insert(name.into(), self.child(self.text.part(text)));
                stop_if(fields.len() > most)
            });
        }
        if fields.len() > most { Fields::AskedFor(RefCell::default()) } else { Fields::All(fields) }
    }

    /// Of two fields with one name, the last counts.
    fn find_field(&self, name: &str) -> Option<Text<'a>> {
        let mut found = None;
        self.each_child(|own, text| {
            if own == name {
                found = Some(self.text.part(text));
            }
            ControlFlow::Continue(())
        });
        found
    }

    fn child(&self, text: Text<'a>) -> Self {
        Self {
            depth: self.depth + 1,
            is_in_large: self.is_in_large || self.text.len() > LARGE_BYTES,
            is_from_form: self.is_from_form,
            ..Self::json(text)
        }
    }

    /// Visits an object's fields, or an array's elements under an empty name.
    fn each_child(&self, visit: impl FnMut(&str, &RawValue) -> ControlFlow<()>) {
        if self.depth < DEEPEST {
            // Text that is not JSON has no children past its first mistake.
            let _ =
                serde_json::Deserializer::from_slice(&self.text).deserialize_any(Children(visit));
        }
    }
}

fn stop_if(is_done: bool) -> ControlFlow<()> {
    if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

struct Children<F>(F);

/// Copied only if it has an escape.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, F: FnMut(&str, &RawValue) -> ControlFlow<()>> Visitor<'de> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some((Name(name), text)) = fields.next_entry()?
            && self.0(&name, text).is_continue()
        {}
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(text) = elements.next_element()?
            && self.0("", text).is_continue()
        {}
        Ok(())
    }
}

/// Writes `items[0].id` as `items.0.id`, and `items[].id` or `items.*.id` as `items.id`.
pub(super) fn dotted(key: &str) -> String {
    let steps = key.split(['.', '[', ']']).filter(|step| !matches!(*step, "" | "*"));
    let path = Vec::from_iter(steps).join(".");
    if path.is_empty() { key.into() } else { path }
}
