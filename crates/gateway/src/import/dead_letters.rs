//! Importing dead letters. A replay then sends the same bytes under the same delivery id.

use std::collections::BTreeMap;

use bytes::Bytes;
use hookgate_store::{self as store, Content, Envelope, OldPayload, Tx, now};
use http::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Import, ImportReport, Imports, OTHERS_IN_A_BATCH, events::check_label};
use crate::{
    access::Caller,
    endpoint::Settings,
    error::{Error, Result},
    inbound::{ImportedAs, StoredHeaders},
    input::{required, within},
    outbound::parse_letter_id,
    time::Time,
};

/// A longer error is cut, since it is no reason to lose the letter.
const ERROR_BYTES: usize = 4096;

pub struct OldLetter {
    pub id: Option<String>,
    pub tenant_id: Option<String>,
    pub endpoint_id: String,
    pub delivery_id: String,
    pub message_id: Option<String>,
    pub event_type: Option<String>,
    /// The request's exact body, or `None` if it was lost.
    pub body: Option<Bytes>,
    pub forwarded_headers: Option<BTreeMap<String, String>>,
    pub attempts: i64,
    pub last_error: String,
    pub last_http_status: Option<i64>,
    pub failed_at: Time,
    pub replayed: bool,
}

/// What the bodies of all formats say of their message.
#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(alias = "type")]
    event_type: String,
    job_id: Option<String>,
    timestamp: Option<String>,
}

impl Imports {
    pub async fn dead_letters(
        &self,
        caller: Caller,
        import: Import<OldLetter>,
    ) -> Result<ImportReport> {
        import.check_size("dead_letters", OTHERS_IN_A_BATCH)?;
        let this = self.clone();
        self.run(caller.turn().as_deref(), import.dry_run, move |tx, _| {
            let (mut report, mut letters) = (ImportReport::default(), Vec::new());
            for (index, old) in import.records.into_iter().enumerate() {
                let letter = old.and_then(|old| this.check_letter(tx, &caller, old));
                letters.extend(report.sift(index, letter)?);
            }
            let taken = match import.dry_run {
                true => letters.iter().map(|letter| tx.preview_letter(letter)).collect(),
                false => tx.import_letters(&letters, now()),
            };
            taken?.into_iter().for_each(|taken| report.count(taken));
            report.recorded(tx, &caller, "dead_letters", import.dry_run)
        })
        .await
    }

    /// The endpoint is looked for last, so that a dry run finds every other fault without it.
    fn check_letter(&self, tx: &Tx, caller: &Caller, old: OldLetter) -> Result<store::OldLetter> {
        let (limits, ids) = (&self.config.limits, &self.vault.ids);
        let tenant_id = caller.tenant(old.tenant_id.as_deref())?;
        limits.tenant_id("tenant_id", &tenant_id)?;
        let endpoint_id = limits.name("endpoint_id", &old.endpoint_id)?;
        let header_value = |field, text: &str| {
            let problem = "travels in a header, so it must be ASCII without spaces";
            let value = Some(limits.name(field, text)?)
                .filter(|it| it.bytes().all(|byte| byte.is_ascii_graphic()));
            value.ok_or_else(|| Error::invalid(field, problem))
        };
        let delivery_id = header_value("delivery_id", &old.delivery_id)?;
        let message_id = old.message_id.map(|id| header_value("message_id", &id)).transpose()?;
        let id = limits.optional_name("id", old.id.as_deref())?;
        let attempts = within("attempts", old.attempts, 0..=i64::from(u32::MAX))?;
        let status = old.last_http_status.map(|it| within("last_http_status", it, 100..=999));
        let last_http_status = status.transpose()?;
        let mut last_error = old.last_error.replace('\0', "\u{fffd}");
        last_error.truncate(last_error.floor_char_boundary(ERROR_BYTES));
        let body = old.body.ok_or_else(|| Error::invalid("payload", "is missing"))?;

        let endpoint = tx.tenant(&tenant_id)?.map(|_| tx.endpoint(&tenant_id, &endpoint_id));
        let endpoint = endpoint.transpose()?.flatten();
        let payload = match endpoint.as_ref().and_then(|endpoint| endpoint.source) {
            Some(source) => forwarded(source, old.event_type, old.forwarded_headers, body)?,
            None if endpoint.is_none() && old.forwarded_headers.is_some() => {
                return Err(no_endpoint(&tenant_id, &endpoint_id));
            }
            None if let Some(endpoint) = &endpoint
                && !Settings::of(endpoint)?.envelope =>
            {
                OldPayload::Message(Content {
                    job_id: message_id,
                    ..self.bare_content(old.event_type, body)?
                })
            }
            None => OldPayload::Message(self.content(&body)?),
        };
        Ok(store::OldLetter {
            own_id: id.as_deref().and_then(|id| parse_letter_id(ids, id)),
            id,
            endpoint: endpoint.ok_or_else(|| no_endpoint(&tenant_id, &endpoint_id))?.row,
            tenant_id,
            own_delivery: ids.read(&delivery_id),
            delivery_id,
            payload,
            attempts,
            last_error,
            last_http_status,
            failed_at: old.failed_at.0,
            replayed: old.replayed,
        })
    }

    /// For an endpoint without an envelope, the body is the payload.
    fn bare_content(&self, event_type: Option<String>, body: Bytes) -> Result<Content> {
        if body.is_empty() || serde_json::from_slice::<&RawValue>(&body).is_err() {
            return Err(Error::invalid("payload", "must be JSON"));
        }
        Ok(Content {
            event_type: self
                .config
                .limits
                .event_type("event_type", &required("event_type", event_type)?)?,
            data: body,
            envelope: Some(Envelope { start: String::new(), end: String::new() }.into()),
            ..Content::default()
        })
    }

    /// Splits a body into its `data`, which is stored as any message's is, and the text around that.
    fn content(&self, body: &Bytes) -> Result<Content> {
        let not_a_message =
            || Error::invalid("payload", "must be a JSON object with its data and its event type");
        let text = str::from_utf8(body).map_err(|_| not_a_message())?;
        let Body { data, event_type, job_id, timestamp } =
            serde_json::from_str(text).map_err(|_| not_a_message())?;
        let data = data.get();
        let start = data.as_ptr().addr() - text.as_ptr().addr();
        let envelope =
            Envelope { start: text[..start].into(), end: text[start + data.len()..].into() };
        let limits = &self.config.limits;
        Ok(Content {
            event_type: limits.event_type("payload.event_type", &event_type)?,
            job_id: job_id.and_then(|id| limits.name("job_id", &id).ok()),
            occurred_at: timestamp.and_then(|text| text.parse().ok()).map(|time: Time| time.0),
            data: body.slice_ref(data.as_bytes()),
            envelope: Some(envelope.into()),
            ..Content::default()
        })
    }
}

fn forwarded(
    source: i64,
    event_type: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Bytes,
) -> Result<OldPayload> {
    event_type.iter().try_for_each(|label| check_label("event_type", label))?;
    let check = |(name, value): (String, String)| match (
        HeaderName::try_from(&name),
        HeaderValue::try_from(&value),
    ) {
        (Ok(name), Ok(_)) => Ok((name.to_string(), value)),
        _ => Err(Error::invalid("forwarded_headers", format!("cannot have {name:?}"))),
    };
    let forwarded = headers.into_iter().flatten().map(check).collect::<Result<_>>()?;
    let imported = Some(ImportedAs::DeadLetter);
    let headers = StoredHeaders { forwarded, imported, ..Default::default() }.encode();
    Ok(OldPayload::Event { source, event_type, headers, body })
}

fn no_endpoint(tenant_id: &str, endpoint_id: &str) -> Error {
    let problem =
        format_args!("the tenant {tenant_id} has no endpoint {endpoint_id}: import it first");
    Error::invalid("endpoint_id", problem).with_code("no_endpoint")
}
