//! This module shows what a delivery's attempts sent.
//!
//! An attempt stores only the numbers of the settings that it used. Its request is built again from
//! those settings, the payload and the attempt's time, by the same code that built it for sending.
//! Only what a transformation made is stored whole, since a script may give another result each time.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    net::IpAddr,
};

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use hookgate_store::{AttemptRecord, Id, IdKey, Millis, Payload, SentWith, Tx};
use hookgate_webhook::HeaderPrefix;
use http::{
    HeaderMap, HeaderValue,
    header::{AUTHORIZATION, USER_AGENT},
};
use serde::{Deserialize, Serialize};

use super::{
    render,
    request::{Request, RequestSettings},
};
use crate::{
    endpoint::{HIDDEN, Layout, Sealed, Settings, shown_url},
    error::{Error, Result},
    inbound::StoredHeaders,
    message_ids::attempt_id,
    time::Time,
    vault::Vault,
    words::words,
};

/// Each signature takes a pass over the whole body, and a delivery may have a thousand attempts.
/// Once the newer attempts have used up this many bytes, the older ones show no signature.
const MOST_SIGNED_BYTES: usize = 128 << 20;

/// Of a larger body that a transformation made, only the digest is kept.
const KEPT_BODY_BYTES: usize = 64 << 10;

words! {
    pub enum Trigger { Scheduled = "scheduled", Manual = "manual" }
}

pub struct Attempt {
    pub id: String,
    pub at: Time,
    pub duration_ms: i64,
    pub http_status: Option<i64>,
    pub error: Option<String>,
    pub response: String,
    pub location: Option<String>,
    pub probe: bool,
    pub trigger: Option<Trigger>,
    pub url: Option<String>,
    pub address: Option<IpAddr>,
    pub request: Option<AttemptRequest>,
}

pub struct AttemptRequest {
    pub method: String,
    /// By lower-case names.
    pub headers: BTreeMap<String, String>,
    pub body_sha256: String,
}

pub(crate) struct Sent {
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    /// Their bodies, by `body_sha256`. There are several if the endpoint's format has changed.
    pub bodies: BTreeMap<String, Bytes>,
}

/// What a transformed attempt sent.
#[derive(Serialize, Deserialize)]
pub(super) struct KeptRequest {
    method: String,
    url: String,
    headers: BTreeMap<String, String>,
    signature_headers: Vec<String>,
    body_sha256: String,
    body: Option<String>,
}

impl KeptRequest {
    /// A forwarded query may hold a sender's credentials, so it is left out.
    pub fn of(
        request: &Request,
        body: &Bytes,
        has_forwarded_query: bool,
        prefix: &HeaderPrefix,
    ) -> Self {
        let url = request.destination.url();
        let mut headers = shown_headers(
            &request.with_body(body.clone(), prefix).signed_headers().unwrap_or_default(),
        );
        let signature_headers = request.signature_headers(prefix);
        if !request.is_repeatable() {
            headers.extend(signature_headers.iter().map(|name| (name.clone(), HIDDEN.into())));
        }
        Self {
            method: request.method.to_string(),
            url: url.split('?').next().filter(|_| has_forwarded_query).unwrap_or(url).into(),
            headers,
            signature_headers,
            body_sha256: sha256_in_hex(body),
            body: str::from_utf8(body)
                .ok()
                .filter(|it| it.len() <= KEPT_BODY_BYTES)
                .map(Into::into),
        }
    }
}

/// One delivery, as one caller may see it.
pub(crate) struct History<'a> {
    pub vault: &'a Vault,
    pub tenant_id: &'a str,
    pub endpoint: i64,
    pub delivery: Id,
    /// As its receiver knows it.
    pub delivery_id: &'a str,
    /// `None` if it is lost.
    pub payload: Option<&'a Payload>,
    /// A caller who sees no URLs sees no signatures either. With one, that caller could repeat the
    /// request, or test guesses at the secret.
    pub sees_urls: bool,
    /// A script can put its token anywhere: in the URL, a header, the body or its own error. And
    /// the receiver may repeat it. So whoever may not read the script sees none of those.
    pub sees_scripts: bool,
}

/// The settings that an attempt was sent with, opened.
struct Version {
    request: RequestSettings,
    prefix: HeaderPrefix,
    user_agent: HeaderValue,
    has_token: bool,
    has_script: bool,
}

/// What is costly to work out, and the same for many attempts.
#[derive(Default)]
struct Shared {
    versions: HashMap<SentWith, Option<Version>>,
    bodies: Bodies,
}

#[derive(Default)]
struct Bodies {
    /// Each with its digest.
    by_layout: HashMap<Layout, (Bytes, String)>,
    /// Those that transformations made, by their digests.
    kept: BTreeMap<String, Bytes>,
    signed_bytes: usize,
}

impl History<'_> {
    /// The records are oldest first.
    pub fn attempts(&self, tx: &Tx, records: Vec<AttemptRecord>) -> Result<Sent> {
        let mut shared = Shared::default();
        let newest_first = records.into_iter().rev();
        let shown = newest_first.map(|record| self.attempt(tx, record, &mut shared));
        let mut attempts = shown.collect::<Result<Vec<_>>>()?;
        attempts.reverse();
        let bodies = shared.bodies.by_layout.into_values();
        Ok(Sent {
            attempts,
            bodies: bodies.map(|(body, digest)| (digest, body)).chain(shared.bodies.kept).collect(),
        })
    }

    fn attempt(&self, tx: &Tx, record: AttemptRecord, shared: &mut Shared) -> Result<Attempt> {
        let version = match record.sent_with.map(|key| shared.versions.entry(key)) {
            None => None,
            Some(Entry::Occupied(known)) => known.into_mut().as_ref(),
            Some(Entry::Vacant(new)) => {
                let version = self.version(tx, *new.key())?;
                new.insert(version).as_ref()
            }
        };
        let open = |sealed| self.vault.data_key.open::<String>(self.tenant_id, sealed);
        let location = record.location.as_deref().map(open).transpose()?;
        // Each round but the first begins with a resend or a replay. Its retries are scheduled.
        let is_manual = record.round != 1 && record.number == 1;
        let trigger = if is_manual { Trigger::Manual } else { Trigger::Scheduled };
        // Without a status there was no reply, and a response is then a script's error.
        let is_scripted = record.request.is_some()
            || record.http_status.is_none()
            || version.is_some_and(|version| version.has_script);
        let is_private = is_scripted && !self.sees_scripts;
        let response = match is_private && !record.response.is_empty() {
            true => HIDDEN.into(),
            false => String::from_utf8_lossy(&record.response).into(),
        };
        let kept = record.request.as_ref().map(|it| self.vault.data_key.open(self.tenant_id, it));
        let (url, request) = match (kept.transpose()?, version) {
            (Some(kept), _) => self.kept_request(kept, &mut shared.bodies),
            (None, Some(version)) if !version.has_script => (
                Some(self.url(version)),
                self.request(version, record.started_at, &mut shared.bodies),
            ),
            _ => (None, None),
        };
        Ok(Attempt {
            id: attempt_id(&self.vault.ids, self.delivery, &record),
            at: Time(record.started_at),
            duration_ms: record.duration_ms,
            http_status: record.http_status,
            response,
            location: location.map(|url| shown_url(&url, self.sees_urls && !is_private)),
            probe: record.probe,
            trigger: record.sent_with.map(|_| trigger),
            url,
            address: record.address.map(Into::into),
            request,
            error: record.error,
        })
    }

    fn kept_request(
        &self,
        kept: KeptRequest,
        bodies: &mut Bodies,
    ) -> (Option<String>, Option<AttemptRequest>) {
        let KeptRequest { method, url, mut headers, signature_headers, body_sha256, body } = kept;
        if !self.sees_scripts {
            headers.values_mut().for_each(|value| *value = HIDDEN.into());
            headers.extend(signature_headers.into_iter().map(|name| (name, HIDDEN.into())));
        }
        bodies.kept.extend(
            body.filter(|_| self.sees_scripts).map(|body| (body_sha256.clone(), body.into())),
        );
        (
            Some(shown_url(&url, self.sees_scripts)),
            Some(AttemptRequest { method, headers, body_sha256 }),
        )
    }

    fn version(&self, tx: &Tx, sent_with: SentWith) -> Result<Option<Version>> {
        let endpoint = tx.endpoint_version(self.endpoint, sent_with.endpoint_version)?;
        let Some((endpoint, node)) = endpoint.zip(tx.node_settings(sent_with.node_settings)?)
        else {
            return Ok(None);
        };
        let settings = serde_json::from_str(&endpoint.settings)?;
        let sealed: Sealed = self.vault.master_key.open(self.tenant_id, &endpoint.sealed)?;
        let prefix = node.header_prefix.parse().map_err(Error::internal)?;
        Ok(Some(Version {
            request: RequestSettings::new(&settings, &sealed, &prefix)?,
            user_agent: node.user_agent.parse().map_err(Error::internal)?,
            has_token: sealed.oauth2.is_some(),
            has_script: sealed.transform.live_code().is_some(),
            prefix,
        }))
    }

    /// A forwarded query is shown as the event shows it, without its credentials.
    fn url(&self, version: &Version) -> String {
        let query = match self.payload {
            Some(Payload::Event(event)) if version.request.forward_query => {
                StoredHeaders::of(event).query
            }
            _ => None,
        };
        shown_url(version.request.credentials.destination(query.as_deref()).url(), self.sees_urls)
    }

    fn request(
        &self,
        version: &Version,
        at: Millis,
        bodies: &mut Bodies,
    ) -> Option<AttemptRequest> {
        let (payload, layout, ids) = (self.payload?, version.request.layout, &self.vault.ids);
        let delivery_id = self.delivery_id;
        let (body, body_sha256) = bodies.by_layout.entry(layout).or_insert_with(|| {
            let body = render::body(ids, layout, delivery_id, payload);
            let body_sha256 = sha256_in_hex(&body);
            (body, body_sha256)
        });
        let mut request = version.request.request(ids, delivery_id, payload, None, at);
        let shows_signature =
            self.sees_urls && request.is_repeatable() && bodies.signed_bytes < MOST_SIGNED_BYTES;
        bodies.signed_bytes += body.len();
        request.headers.to_mut().entry(USER_AGENT).or_insert(version.user_agent.clone());
        let signed = |body| request.with_body(body, &version.prefix).signed_headers();
        // A signature may cover a field of the body, and then cannot be made without it.
        let without_body = if shows_signature { None } else { signed(Bytes::new()) };
        let mut headers = shown_headers(&without_body.or_else(|| signed(body.clone()))?);
        headers.extend(version.has_token.then(|| (AUTHORIZATION.to_string(), HIDDEN.into())));
        if !shows_signature {
            headers.extend(
                request
                    .signature_headers(&version.prefix)
                    .into_iter()
                    .map(|name| (name, HIDDEN.into())),
            );
            headers.insert("content-length".into(), body.len().to_string());
        }
        Some(AttemptRequest {
            method: request.method.to_string(),
            headers,
            body_sha256: body_sha256.clone(),
        })
    }
}

/// The headers that say what an attempt would send now. Those that depend on its time or its
/// connection are left out, and write-only values are hidden.
pub(crate) fn next_headers(
    ids: &IdKey,
    delivery_id: &str,
    payload: &Payload,
    (settings, sealed): (&Settings, &Sealed),
    prefix: &HeaderPrefix,
) -> Result<BTreeMap<String, String>> {
    let settings = RequestSettings::new(settings, sealed, prefix)?;
    let [request, later] = [0, Millis::from(i32::MAX) * 1000].map(|at| {
        let request = settings.request(ids, delivery_id, payload, None, at);
        let mut headers = shown_headers(
            &request.with_body(Bytes::new(), prefix).signed_headers().unwrap_or_default(),
        );
        request.signature_headers(prefix).iter().for_each(|name| _ = headers.remove(name));
        headers
    });
    let is_shown = |(name, value): &(String, String)| {
        let is_routine = matches!(&**name, "host" | "content-length" | "accept" | "user-agent");
        later.get(name) == Some(value) && (!is_routine || value == HIDDEN)
    };
    Ok(request.into_iter().filter(is_shown).collect())
}

pub(crate) fn sha256_in_hex(body: &[u8]) -> String {
    hex::encode(digest(&SHA256, body))
}

/// The values of a repeated header are joined, as HTTP allows.
fn shown_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let shown = |value: &HeaderValue| match value.is_sensitive() {
        true => HIDDEN.to_owned(),
        false => String::from_utf8_lossy(value.as_bytes()).into(),
    };
    let joined = |name| Vec::from_iter(headers.get_all(name).iter().map(shown)).join(", ");
    headers.keys().map(|name| (name.to_string(), joined(name))).collect()
}
