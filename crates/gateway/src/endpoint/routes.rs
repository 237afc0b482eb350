//! Choosing the endpoints that get a message or an event.

use std::sync::Arc;

use hookgate_store::{
    Content, DEFAULT_TENANT, EndpointRecord, Event, Extras, Payload, Target, Targets, Tx,
};

use super::{Document, Settings, filter::Filter, is_own_event, pattern::subscribes};
use crate::{Result, inbound::StoredHeaders};

/// What matching needs to know of one endpoint.
pub(crate) struct Route {
    pub target: Target,
    forwarding: bool,
    takes_own_events: bool,
    events: Vec<String>,
    channels: Vec<String>,
    filter: Option<Filter>,
}

/// The active endpoints for a tenant's messages, or for one source's events.
pub(crate) struct Routes {
    /// The tenant's, when they were read.
    pub version: i64,
    routes: Vec<Route>,
    /// Of `routes`, in the same order.
    targets: Arc<[Target]>,
    has_filters: bool,
}

impl Route {
    pub fn new(record: &EndpointRecord) -> Result<Self> {
        let settings = Settings::of(record)?;
        Ok(Self {
            target: Target {
                endpoint: record.row,
                endpoint_id: record.endpoint_id.as_str().into(),
                ordered: settings.ordered,
            },
            forwarding: record.source.is_some(),
            takes_own_events: record.tenant_id == DEFAULT_TENANT,
            filter: settings.filter.as_ref().map(Filter::new),
            events: settings.events,
            channels: settings.channels,
        })
    }

    pub fn wants_stored(&self, payload: &Payload) -> bool {
        match payload {
            // Decompressing is for filters only.
            Payload::Event(event) if self.filter.is_some() => {
                read_event(event, |content| self.wants(payload.event_type(), None, content))
            }
            Payload::Event(event) => {
                self.wants(payload.event_type(), None, &Document::new(&event.body))
            }
            Payload::Message(message) => {
                self.wants_message(&message.content, &Document::new(payload.bytes()))
            }
        }
    }

    fn wants_message(&self, content: &Content, data: &Document) -> bool {
        let extras = content.extras.as_deref();
        match extras.and_then(|extras| extras.only_for) {
            Some(endpoint) => endpoint == self.target.endpoint,
            None => self.wants(Some(&content.event_type), extras, data),
        }
    }

    fn wants(&self, event_type: Option<&str>, extras: Option<&Extras>, data: &Document) -> bool {
        self.subscribes(event_type, extras.map_or(&[], |extras| &extras.channels))
            && self.filter.as_ref().is_none_or(|filter| filter.accepts(data))
    }

    fn subscribes(&self, event_type: Option<&str>, channels: &[String]) -> bool {
        let is_own = !self.forwarding && event_type.is_some_and(is_own_event);
        (!is_own || self.takes_own_events)
            && subscribes(&self.events, event_type, is_own)
            && (self.channels.is_empty()
                || channels.iter().any(|channel| self.channels.contains(channel)))
    }
}

impl Routes {
    /// `None` when there is no such tenant.
    pub fn load(tx: &Tx, tenant_id: &str, source: Option<i64>) -> Result<Option<Self>> {
        let Some(tenant) = tx.tenant(tenant_id)? else { return Ok(None) };
        let endpoints = tx.active_endpoints(tenant_id)?;
        let routes = endpoints.iter().filter(|endpoint| endpoint.source == source).map(Route::new);
        let routes = routes.collect::<Result<Vec<_>>>()?;
        Ok(Some(Self {
            version: tenant.version,
            targets: routes.iter().map(|route| route.target.clone()).collect(),
            has_filters: routes.iter().any(|route| route.filter.is_some()),
            routes,
        }))
    }

    pub fn len(&self) -> usize {
        self.routes.len()
    }

    /// Without them, choosing never reads the payload.
    pub fn has_filters(&self) -> bool {
        self.has_filters
    }

    pub fn targets(&self, message: &Content) -> Targets {
        let data = Document::new(&message.data);
        Targets::choose(
            &self.targets,
            self.routes.iter().map(|route| route.wants_message(message, &data)),
        )
    }

    /// Whether any endpoint could get such a message, whatever its filter would say.
    pub fn has_subscriber(&self, event_type: &str, channels: &[String]) -> bool {
        self.routes.iter().any(|route| route.subscribes(Some(event_type), channels))
    }

    pub fn targets_of_stored(&self, event: &Event) -> Targets {
        read_event(event, |content| self.targets_of(event.event_type.as_deref(), content))
    }

    pub fn targets_of(&self, event_type: Option<&str>, data: &Document) -> Targets {
        Targets::choose(
            &self.targets,
            self.routes.iter().map(|route| route.wants(event_type, None, data)),
        )
    }
}

fn read_event<T>(event: &Event, read: impl FnOnce(&Document) -> T) -> T {
    let headers = StoredHeaders::of(event);
    read(&headers.document(&headers.content(&event.body)))
}
