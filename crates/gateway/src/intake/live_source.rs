//! A source made ready to receive, and what it makes of a request.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use hookgate_providers::{self as providers, Rejection, Reply, Request, Verdict, Verifier};
use hookgate_store::{
    FormerKey, Millis, NewEvent, NewEvents, Nonce, Packed, Routed, SourceRecord, Tx,
};

use crate::{
    Config, Error, ErrorKind, Result, Time,
    endpoint::Routes,
    inbound::{Opened, StoredHeaders},
    refused::Inbound,
    threads::INLINE_BYTES,
    traces::Span,
    vault::{DataKey, Vault, event_digest, key_digest},
};

/// The costly diagnosis of a refusal runs this often at most, for each source.
const DIAGNOSE_EVERY: Millis = 100;
/// A batch's repeated headers may take this many times the size of the largest body.
const REPEATED_HEADERS_FACTOR: usize = 4;

pub struct LiveSource {
    pub id: i64,
    pub(crate) tenant_id: Arc<str>,
    pub(super) active: bool,
    pub(super) is_failing: bool,
    pub(super) routes: Routes,
    verifier: Verifier,
    data_key: DataKey,
    diagnosed_at: AtomicI64,
    most_repeated_bytes: usize,
    is_traced: bool,
}

pub(super) enum Examined {
    Refused(Rejection),
    /// It was refused, but could pass with another secret.
    Unverified(Rejection),
    Handshake(Reply),
    Events(NewEvents, Option<Reply>),
}

impl LiveSource {
    pub(super) fn load(tx: &Tx, id: i64, vault: &Vault, config: &Config) -> Result<Option<Self>> {
        let Some(record) = tx.source(id)? else { return Ok(None) };
        Self::new(tx, Opened::new(record, &vault.master_key)?, vault, config)
    }

    /// `None` if its tenant is being erased.
    pub(super) fn new(
        tx: &Tx,
        source: Opened,
        vault: &Vault,
        config: &Config,
    ) -> Result<Option<Self>> {
        let limits = &config.limits;
        let SourceRecord { id, ref tenant_id, .. } = source.record;
        let Some(routes) = Routes::load(tx, tenant_id, Some(id))? else { return Ok(None) };
        let verifier = source.verifier()?.with_max_nesting(limits.inbound_nesting);
        Ok(Some(Self {
            id,
            tenant_id: tenant_id.as_str().into(),
            active: source.record.active,
            is_failing: tx.source_failure(id)?.is_some(),
            routes,
            verifier: verifier.with_max_decoded_size(limits.inbound_bytes),
            data_key: vault.data_key.clone(),
            diagnosed_at: 0.into(),
            is_traced: config.traces.is_some(),
            most_repeated_bytes: limits.inbound_bytes.saturating_mul(REPEATED_HEADERS_FACTOR),
        }))
    }

    /// For an `Allow` header.
    pub fn allowed_methods(&self) -> &'static str {
        self.verifier.allowed_methods()
    }

    /// For a `WWW-Authenticate` header.
    pub fn challenge(&self) -> &'static str {
        self.verifier.challenge()
    }

    pub(super) fn has_token_in_url(&self) -> bool {
        self.verifier.has_token_in_url()
    }

    /// Whether examining a body of this size is quick enough for a thread that others wait for.
    /// A batch of tiny events can fit in it, and each of them is matched against every endpoint.
    pub(super) fn is_quick_with(&self, bytes: usize) -> bool {
        bytes * (1 + self.routes.len() / 16) <= INLINE_BYTES
    }

    pub(super) fn examine(&self, inbound: &Inbound, arrived_at: Millis) -> Result<Examined> {
        let Inbound { method, url, headers, body, .. } = inbound;
        let request = Request { method, url, headers, body };
        Ok(match self.verifier.verify(&request, Time(arrived_at).timestamp()) {
            Err(rejection) if self.verifier.could_pass_with_another_secret(&rejection) => {
                Examined::Unverified(self.diagnose(&request, arrived_at, rejection))
            }
            Err(rejection) => Examined::Refused(rejection),
            Ok(Verdict::Handshake(reply)) => Examined::Handshake(reply),
            Ok(Verdict::Events { events, reply, nonce, former_keys }) => {
                let stored = self.stored_headers(&request, events.first())?;
                let headers = stored.encode();
                self.check_repeats(headers.len(), events.len())?;
                let events = NewEvents {
                    tenant_id: self.tenant_id.clone(),
                    routed: Routed::Cached(self.routes.version),
                    source: self.id,
                    received_at: None,
                    nonce: nonce.map(nonce_digests),
                    former_keys: former_keys.into_iter().map(former_digest).collect(),
                    headers,
                    events: events.into_iter().map(|event| self.route(event, &stored)).collect(),
                };
                Examined::Events(events, reply)
            }
        })
    }

    /// Each element of a batch is stored with the request's headers and query, so a small request
    /// could fill the disk.
    fn check_repeats(&self, bytes: usize, elements: usize) -> Result<()> {
        let limit = self.most_repeated_bytes;
        if elements <= 1 || bytes.saturating_mul(elements) <= limit {
            return Ok(());
        }
        let reason = format!(
            "The headers and query take {bytes} bytes for each of {elements} events, which is over the limit of {limit} bytes in all. Send smaller batches."
        );
        Err(Error::new(ErrorKind::TooLarge, "too_large", reason))
    }

    fn diagnose(&self, request: &Request<'_>, now: Millis, rejection: Rejection) -> Rejection {
        let is_due = |last: Millis| ((now - last).abs() >= DIAGNOSE_EVERY).then_some(now);
        let may_diagnose =
            self.diagnosed_at.fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_due).is_ok();
        if may_diagnose && request.body.len() <= INLINE_BYTES {
            self.verifier.explain(request, Time(now).timestamp(), rejection)
        } else {
            rejection
        }
    }

    /// The events of one request are alike in form, so the first stands for all.
    fn stored_headers(
        &self,
        request: &Request<'_>,
        first: Option<&providers::Event>,
    ) -> Result<StoredHeaders> {
        let Some(event) = first else { return Ok(StoredHeaders::default()) };
        let raw = request.url.split_once('?').map(|(_, query)| query).filter(|it| !it.is_empty());
        let query = raw.map(|query| self.verifier.stored_query(query));
        let seal = |query| self.data_key.seal(&self.tenant_id, &query).map(hex::encode);
        Ok(StoredHeaders {
            all: self.verifier.stored_headers(request.headers),
            forwarded: self.verifier.forwarded_headers(request, event),
            sealed_query: raw.filter(|_| raw != query.as_deref()).map(seal).transpose()?,
            query,
            decoded_size: event.decoded.as_ref().map(|decoded| decoded.len()),
            imported: None,
            traceparent: self.is_traced.then(|| Span::current().traceparent()).flatten(),
        })
    }

    fn route(&self, event: providers::Event, stored: &StoredHeaders) -> NewEvent {
        let content = event.decoded.as_ref().unwrap_or(&event.payload);
        NewEvent {
            targets: self.routes.targets_of(event.event_type.as_deref(), &stored.document(content)),
            dedup_key: event.dedup_key.map(|key| event_digest(&key)),
            unsigned_key: event.unsigned_key.map(|key| event_digest(&key)),
            event_id: event.id,
            event_type: event.event_type,
            packed: Packed::new(&self.data_key.payloads, &self.tenant_id, &event.payload),
            body: event.payload,
        }
    }
}

fn nonce_digests(nonce: providers::Nonce) -> Nonce {
    Nonce {
        names: nonce.names.iter().map(|name| key_digest("nonce name", name)).collect(),
        former_name: key_digest("nonce", &nonce.token),
        content: key_digest("content", &nonce.content),
    }
}

fn former_digest(former: providers::FormerKey) -> FormerKey {
    FormerKey {
        digest: event_digest(&former.key),
        in_headers: former.header.map(StoredHeaders::encode_one).unwrap_or_default(),
    }
}
