//! What a script is given, and checking what it returns.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use hookgate_store::Payload;
use hookgate_webhook::{Destination, HeaderPrefix, custom_header};
use http::{HeaderMap, Method, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    payload::{is_json_type, parsed},
    script::{Script, Texts},
};
use crate::{
    Limits, Metadata,
    endpoint::{HIDDEN, Layout},
    inbound::StoredHeaders,
    send::{as_json, as_json_string, payload_headers},
};

/// Those of the usual errors, which a webhook may happen to have too.
const COMMON_WORDS: &str = "ASCII BigInt Error JSON NaN PATCH POST PUT URI URL a an and as async be body bytes cancel cannot defined false \
    function handler has have header headers is it may method must name no not null object of or payload \
    property read return returned text that the threw to too true undefined url value webhook what";
const METHODS: [Method; 3] = [Method::POST, Method::PUT, Method::PATCH];

/// A request before it is authenticated and signed. It has none of the endpoint's write-only headers.
pub(crate) struct Webhook {
    event_type: Option<String>,
    pub method: Method,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// JSON on its way into a script, and the whole body on its way out.
    pub body: Bytes,
    /// The bytes of a forwarded body that the script gets as a string, which may not be exact.
    unparsed: Option<Bytes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Given<'a> {
    event_type: Option<&'a str>,
    method: &'a str,
    url: &'a str,
    headers: &'a BTreeMap<String, String>,
    cancel: bool,
    env: &'a Metadata,
}

#[derive(Deserialize)]
struct Returned {
    method: Option<String>,
    url: Option<String>,
    headers: Option<BTreeMap<String, Value>>,
    cancel: Option<bool>,
}

impl Webhook {
    pub fn new(payload: &Payload, url: &str) -> Self {
        let mut headers = payload_headers(Layout::Bare, payload).unwrap_or_default();
        let (body, unparsed) = match payload {
            Payload::Message(message) => (as_json(&message.content).into_owned().into(), None),
            Payload::Event(event) => {
                let stored = StoredHeaders::of(event);
                let content = stored.content(&event.body);
                headers.remove("content-encoding");
                match parsed(stored.content_type(), &content) {
                    Some(json) => {
                        headers.remove(CONTENT_TYPE);
                        (json, None)
                    }
                    None => (as_json_string(&content).into(), Some(content)),
                }
            }
        };
        let text = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
            Some((name.to_string(), value.to_str().ok()?.into()))
        };
        Self {
            event_type: payload.event_type().map(Into::into),
            method: Method::POST,
            url: url.into(),
            headers: headers.iter().filter_map(text).collect(),
            body,
            unparsed,
        }
    }

    pub(super) fn for_script(&self, script: &Script) -> Texts {
        let Self { event_type, method, url, headers, body, .. } = self;
        let fields = Given {
            event_type: event_type.as_deref(),
            method: method.as_str(),
            url,
            headers,
            cancel: false,
            env: &script.variables,
        };
        // Neither can fail: the fields are all text, and the body is JSON.
        let fields = serde_json::to_string(&fields).unwrap_or_default();
        (fields, str::from_utf8(body).unwrap_or_default().into())
    }

    /// A script's error often quotes its input, and an attempt's error is logged and stored in the
    /// clear. So this hides the words that came from the webhook and not from the script, and those
    /// that could be an encoding of them.
    pub fn unquoted(&self, script: &Script, problem: &str) -> String {
        if problem.starts_with("it passed its") {
            return problem.into();
        }
        let is_gap = |it: char| !it.is_alphanumeric();
        let (fields, payload) = self.for_script(script);
        let data = (fields + &payload).to_lowercase();
        let harmless =
            HashSet::<_>::from_iter(script.code.split(is_gap).chain(COMMON_WORDS.split(' ')));
        let line = problem.rfind(" (line ").filter(|at| problem.len() - at < 16);
        let (message, line) = problem.split_at(line.unwrap_or(problem.len()));
        let pieces = message.split_inclusive(is_gap).flat_map(|piece| {
            let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
            let is_shown = word.is_empty()
                || harmless.contains(word)
                || (is_plain(word) && !data.contains(&word.to_lowercase()));
            [if is_shown { word } else { HIDDEN }, gap]
        });
        pieces.chain([line]).collect()
    }

    /// `None` if the script cancelled it.
    pub(super) fn changed_to(
        mut self,
        (fields, payload): Texts,
        limits: &Limits,
    ) -> Result<Option<Self>, String> {
        let largest = limits.publish_bytes.max(self.body.len());
        if payload.len() > largest || fields.len() > limits.endpoint_field_bytes + limits.url_bytes
        {
            return Err(format!("what it returned is too large: a body may have {largest} bytes"));
        }
        let returned: Returned = serde_json::from_str(&fields).map_err(|_| {
            "it must return method and url as text, headers as an object, and cancel as true or false"
        })?;
        if returned.cancel == Some(true) {
            return Ok(None);
        }
        if let Some(name) = returned.method {
            let method =
                METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(name.trim()));
            self.method = method.ok_or("the method must be POST, PUT or PATCH")?;
        }
        if let Some(url) = returned.url.filter(|url| *url != self.url) {
            Destination::parse(&url).map_err(|error| format!("the url is unusable: {error}"))?;
            self.url = url;
        }
        let given_type = self.content_type().map(str::to_owned);
        if let Some(headers) = returned.headers {
            self.set_headers(headers)?;
        }
        self.set_body(payload, self.content_type() == given_type.as_deref());
        Ok(Some(self))
    }

    fn content_type(&self) -> Option<&str> {
        let found = self.headers.iter().find(|(name, _)| is_content_type(name));
        found.map(|(_, value)| value.as_str())
    }

    fn set_body(&mut self, json: String, has_given_type: bool) {
        let is_text = self.content_type().is_some_and(|it| !is_json_type(it));
        let string = json.starts_with('"').then(|| serde_json::from_str::<String>(&json).ok());
        let unparsed = self.unparsed.take().filter(|_| has_given_type);
        self.body = match (string.flatten(), unparsed) {
            (Some(string), Some(bytes)) if string == String::from_utf8_lossy(&bytes) => bytes,
            (Some(string), _) if is_text => string.into(),
            _ => {
                // The sender's type, such as XML's, is not that of what the script has made.
                if is_text && has_given_type {
                    self.headers.retain(|name, _| !is_content_type(name));
                }
                json.into()
            }
        };
    }

    fn set_headers(&mut self, returned: BTreeMap<String, Value>) -> Result<(), String> {
        let given = std::mem::take(&mut self.headers);
        for (name, value) in returned {
            let value = match value {
                Value::Null => continue,
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => return Err(format!("the value of the header {name:?} must be text")),
            };
            // The script may have spelled a header that it was given in another case, to replace it.
            let is_untouched = given.get(&name) == Some(&value);
            if !is_untouched || !self.headers.keys().any(|known| known.eq_ignore_ascii_case(&name))
            {
                self.headers.retain(|known, _| !known.eq_ignore_ascii_case(&name));
                self.headers.insert(name, value);
            }
        }
        Ok(())
    }

    /// Its headers, unless one is reserved or cannot be sent.
    pub fn header_map(&self, prefix: &HeaderPrefix) -> Result<HeaderMap, String> {
        let check = |(name, value): (&String, &String)| {
            let (name, mut value) =
                custom_header(name, value, prefix).map_err(|error| error.to_string())?;
            value.set_sensitive(crate::endpoint::looks_like_a_credential(name.as_str()));
            Ok((name, value))
        };
        self.headers.iter().map(check).collect()
    }
}

fn is_content_type(name: &str) -> bool {
    name.eq_ignore_ascii_case(CONTENT_TYPE.as_str())
}

/// A number, or a word such as the engine's messages have. Base64, hex and percent-encoding mix
/// these kinds. Other letters may be escaped in the webhook's JSON, where no search finds them.
fn is_plain(word: &str) -> bool {
    let mut letters = word.trim_end_matches("Error").bytes();
    word.bytes().all(|it| it.is_ascii_digit())
        || (letters.next().is_none_or(|it| it.is_ascii_alphabetic())
            && letters.all(|it| it.is_ascii_lowercase()))
}
