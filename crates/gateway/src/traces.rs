//! OpenTelemetry spans for commits and attempts.
//!
//! A message stores the context of its commit's span. So its attempts join the publisher's trace
//! on any node, and after any restart. No span holds a payload, a header, or a URL's path.

use std::sync::Arc;

use hookgate_store::{AttemptRecord, NewMessage, Payload};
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

    pub(crate) fn attempt(
        &self,
        endpoint: &LiveEndpoint,
        url: &str,
        delivery_id: &str,
        payload: &Payload,
    ) -> Span {
        let traceparent = match payload {
            Payload::Message(it) => {
                it.content.extras.as_ref().and_then(|it| it.traceparent.clone())
            }
            Payload::Event(event) => StoredHeaders::of(event).traceparent,
        };
        let parsed = Url::parse(url).ok();
        let (host, port) = parsed
            .as_ref()
            .map(|it| (it.host_str(), it.port_or_known_default()))
            .unwrap_or_default();
        let attributes = vec![
            KeyValue::new("http.request.method", "POST"),
            KeyValue::new("server.address", host.unwrap_or_default().to_owned()),
            KeyValue::new("server.port", i64::from(port.unwrap_or_default())),
            KeyValue::new("url.full", masked_url(url)),
            KeyValue::new("hookgate.tenant.id", endpoint.tenant_id.clone()),
            KeyValue::new("hookgate.endpoint.id", endpoint.endpoint_id.clone()),
            KeyValue::new("hookgate.delivery.id", delivery_id.to_owned()),
        ];
        Span(self.continue_from(traceparent, "POST".into(), SpanKind::Client, attributes))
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

    pub fn end_commit(self, result: Result<Option<&str>, &Error>) {
        match result {
            Ok(Some(id)) => self.set("messaging.message.id", id.to_owned()),
            Ok(None) => {}
            Err(error) => self.fail(error.code.into()),
        }
    }

    /// The error's text stays out, since a script's can quote the payload.
    pub fn end_attempt(self, record: &AttemptRecord) {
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
