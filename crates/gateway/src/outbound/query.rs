//! Which deliveries a caller asks for.

use std::{ops::RangeInclusive, str::FromStr};

use hookgate_store::{DeliveryFilter, Id, IdKey, LabelFilter};
use serde::{Deserialize, Serialize};

use super::{DeliveryStatus, parse_message_id};
use crate::{Caller, Result, input::trimmed};

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct DeliveryQuery {
    pub status: Option<DeliveryStatus>,
    pub endpoint_id: Option<String>,
    pub message_id: Option<String>,
    pub source_event_id: Option<i64>,
    pub labels: Labels,
    /// Whether it has had an attempt.
    pub is_tried: Option<bool>,
    /// Of its last attempt.
    pub http_status: Option<HttpStatuses>,
    /// Leaves out forwarded events.
    pub only_messages: bool,
}

/// What a message must have.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Labels {
    /// Any of these. None means all.
    pub event_types: Vec<String>,
    pub channel: Option<String>,
    pub tag: Option<String>,
}

/// A code such as `404`, a class such as `5xx`, or `none` for an attempt without a reply.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HttpStatuses(pub(super) RangeInclusive<i64>);

impl FromStr for HttpStatuses {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let range = match text.strip_suffix("xx") {
            _ if text == "none" => Some(0..=0),
            Some(class) => class
                .parse()
                .ok()
                .filter(|it| (1..=9).contains(it))
                .map(|it: i64| it * 100..=it * 100 + 99),
            None => text.parse().ok().filter(|it| (100..=999).contains(it)).map(|code| code..=code),
        };
        range.map(Self).ok_or("must be a code such as 404, a class such as 5xx, or none")
    }
}

impl Labels {
    pub fn of_type(event_type: Option<String>) -> Self {
        Self { event_types: Vec::from_iter(event_type), ..Self::default() }
    }

    pub(super) fn filter(self) -> LabelFilter {
        let event_types = self.event_types.iter().map(|name| name.trim().into()).collect();
        LabelFilter { event_types, channel: trimmed(self.channel), tag: trimmed(self.tag) }
    }
}

impl DeliveryQuery {
    pub(super) fn filter(self, ids: &IdKey, caller: &Caller) -> Result<DeliveryFilter> {
        let no_message = Id { row: 0, salt: 0 };
        let message =
            self.message_id.as_ref().map(|id| parse_message_id(ids, id).unwrap_or(no_message));
        let filter = self.filter_in(caller.reach()?);
        let without_forwarding = filter.without_forwarding || caller.is_portal();
        Ok(DeliveryFilter { message, without_forwarding, ..filter })
    }

    /// All but the message.
    pub(crate) fn filter_in(self, tenant_id: Option<String>) -> DeliveryFilter {
        DeliveryFilter {
            tenant_id,
            status: self.status.map(Into::into),
            endpoint_id: trimmed(self.endpoint_id),
            event: self.source_event_id,
            labels: self.labels.filter(),
            is_tried: self.is_tried,
            http_status: self.http_status.map(|statuses| statuses.0),
            without_forwarding: self.only_messages,
            ..DeliveryFilter::default()
        }
    }
}
