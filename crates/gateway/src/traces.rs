//! OpenTelemetry spans for commits and attempts.
//!
//! A message stores the context of its commit's span. So its attempts join the publisher's trace
//! on any node, and after any restart. No span holds a payload, a header, or a URL's path.

use std::sync::Arc;

use hookgate_store::{AttemptRecord, NewMessage, Payload};
use http::Method;
use opentelemetry::{
    Context, KeyValue,
    global::{self, BoxedTracer},
    propagation::{Extractor, Injector},
    trace::{SpanKind, Status, TraceContextExt, Tracer},
};
use url::Url;

use crate::{Error, endpoint::masked_url, inbound::StoredHeaders, send::LiveEndpoint};

pub(crate) const TRACEPARENT: &str = "traceparent";

#[derive(Debug, Clone)]
pub struct Traces(Arc<BoxedTracer>);

/// It ends when it is dropped.
pub(crate) struct Span(Context);

/// The one field of W3C's trace context that is stored and passed on.
struct Traceparent(Option<String>);

impl Traces {
    /// Takes the tracer and the propagator that the process has set up.
    pub fn of_process() -> Self {
        Self(global::tracer("hookgate").into())
    }

    /// Starts a span under that of a `traceparent`, or as the root of a trace.
    pub fn continue_from(
        &self,
        traceparent: Option<String>,
        name: String,
        kind: SpanKind,
        attributes: Vec<KeyValue>,
    ) -> Context {
        // The propagator would pad short ids, and so join a trace that nobody has.
        let is_whole =
            |text: &String| text.trim().split('-').take(4).map(str::len).eq([2, 32, 16, 2]);
        let given = Traceparent(traceparent.filter(|text| is_whole(text) && !text.contains('+')));
        let parent =
            global::get_text_map_propagator(|it| it.extract_with_context(&Context::new(), &given));
        self.start(&parent, name, kind, attributes)
    }

    /// It is a child of the request's span, and the messages take it with them.
    pub(crate) fn commit(&self, messages: &mut [NewMessage]) -> Span {
        let mut attributes = vec![
            KeyValue::new("messaging.system", "hookgate"),
            KeyValue::new("messaging.operation.name", "publish"),
            KeyValue::new("messaging.operation.type", "send"),
        ];
        let mut name = "publish".into();
        if let [only] = &*messages {
            name = format!("publish {}", only.content.event_type);
            attributes
                .push(KeyValue::new("messaging.destination.name", only.content.event_type.clone()));
            attributes.push(KeyValue::new("hookgate.tenant.id", only.tenant_id.clone()));
        } else {
            attributes.push(KeyValue::new("messaging.batch.message_count", messages.len() as i64));
        }
        let span = Span(self.start(&Context::current(), name, SpanKind::Producer, attributes));
        let traceparent = span.traceparent();
        for new in messages {
            let extras = Arc::make_mut(&mut new.content).extras.get_or_insert_default();
            extras.traceparent.clone_from(&traceparent);
        }
        span
    }

    /// A transformation may change the request, so the span learns of it only at its end.
    pub(crate) fn attempt(
        &self,
        endpoint: &LiveEndpoint,
        delivery_id: &str,
        payload: &Payload,
    ) -> Span {
        let attributes = of_delivery(endpoint, delivery_id);
        Span(self.continue_from(parent_of(payload), "POST".into(), SpanKind::Client, attributes))
    }

    /// A worker takes a delivery. What it then does belongs in a span of its own, under this one.
    pub(crate) fn poll(
        &self,
        endpoint: &LiveEndpoint,
        delivery_id: &str,
        payload: &Payload,
    ) -> Span {
        let mut attributes = of_delivery(endpoint, delivery_id);
        attributes.extend([
            KeyValue::new("messaging.system", "hookgate"),
            KeyValue::new("messaging.operation.name", "poll"),
            KeyValue::new("messaging.operation.type", "send"),
        ]);
        Span(self.continue_from(parent_of(payload), "poll".into(), SpanKind::Producer, attributes))
    }

    fn start(
        &self,
        parent: &Context,
        name: String,
        kind: SpanKind,
        attributes: Vec<KeyValue>,
    ) -> Context {
        let span = self.0.span_builder(name).with_kind(kind).with_attributes(attributes);
        parent.with_span(span.start_with_context(&*self.0, parent))
    }
}

fn parent_of(payload: &Payload) -> Option<String> {
    match payload {
        Payload::Message(message) => message.content.extras.as_ref()?.traceparent.clone(),
        Payload::Event(event) => StoredHeaders::of(event).traceparent,
    }
}

fn of_delivery(endpoint: &LiveEndpoint, delivery_id: &str) -> Vec<KeyValue> {
    vec![
        KeyValue::new("hookgate.tenant.id", endpoint.tenant_id.clone()),
        KeyValue::new("hookgate.endpoint.id", endpoint.endpoint_id.clone()),
        KeyValue::new("hookgate.delivery.id", delivery_id.to_owned()),
    ]
}

impl Span {
    /// That of the request which is being answered.
    pub fn current() -> Self {
        Self(Context::current())
    }

    pub fn traceparent(&self) -> Option<String> {
        let mut field = Traceparent(None);
        global::get_text_map_propagator(|it| it.inject_context(&self.0, &mut field));
        field.0
    }

    /// The `traceparent` for a receiver, if its endpoint asks for one.
    pub fn passed_on(&self, endpoint: &LiveEndpoint) -> Option<String> {
        endpoint.settings.propagate_trace.then(|| self.traceparent()).flatten()
    }

    pub fn end_commit(self, result: Result<Option<&str>, &Error>) {
        match result {
            Ok(Some(id)) => self.set("messaging.message.id", id.to_owned()),
            Ok(None) => {}
            Err(error) => self.fail(error.code.into()),
        }
    }

    /// The error's text stays out, since a script's can quote the payload. There is no record if
    /// the endpoint's script did not get its turn.
    pub fn end_attempt(self, method: &Method, url: &str, record: Option<&AttemptRecord>) {
        self.0.span().update_name(method.to_string());
        self.set("http.request.method", method.to_string());
        self.set("url.full", masked_url(url));
        if let Ok(url) = Url::parse(url) {
            self.set("server.address", url.host_str().unwrap_or_default().to_owned());
            self.set("server.port", i64::from(url.port_or_known_default().unwrap_or_default()));
        }
        let Some(record) = record else { return self.fail("transformation_busy".into()) };
        record.http_status.into_iter().for_each(|it| self.set("http.response.status_code", it));
        if record.error.is_some() {
            self.fail(record.http_status.map_or("_OTHER".into(), |status| status.to_string()));
        }
    }

    fn fail(&self, kind: String) {
        self.set("error.type", kind);
        self.0.span().set_status(Status::error(""));
    }

    fn set(&self, name: &'static str, value: impl Into<opentelemetry::Value>) {
        self.0.span().set_attribute(KeyValue::new(name, value));
    }
}

impl Extractor for Traceparent {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.as_deref().filter(|_| name == TRACEPARENT)
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACEPARENT]
    }
}

impl Injector for Traceparent {
    fn set(&mut self, name: &str, value: String) {
        if name == TRACEPARENT {
            self.0 = Some(value);
        }
    }
}
