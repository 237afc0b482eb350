//! From a provider's request to stored events.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use bytes::Bytes;
use hookgate_providers::{self as providers, RejectionKind, Reply, Request, Verdict, Verifier};
use hookgate_store::{
    Activity, Millis, NewEvent, NewEvents, Received, Refusal, RejectionRecord, Tx, now,
};
use http::{HeaderMap, Method};

use super::{StoredHeaders, sources::Opened};
use crate::{
    Error, ErrorKind, Gateway, Result, Time, endpoint::Routes, threads::INLINE_BYTES,
    vault::key_digest,
};

/// The costly diagnosis of a refusal runs this often at most, for each source.
const DIAGNOSE_EVERY: Millis = 100;

/// A source made ready to receive.
pub struct LiveSource {
    pub id: i64,
    pub(crate) tenant_id: Arc<str>,
    active: bool,
    verifier: Verifier,
    routes: Routes,
    diagnosed_at: AtomicI64,
}

pub struct Inbound {
    pub method: Method,
    /// As the provider called it, by `--public-url`.
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub enum Acknowledgement {
    /// What this provider requires.
    Reply(Reply),
    Stored {
        id: i64,
        event_type: Option<String>,
    },
    Duplicate {
        id: i64,
    },
}

impl Gateway {
    /// Refuses what can be refused before the body is read.
    pub async fn open_source(&self, id: i64) -> Result<Arc<LiveSource>> {
        self.source_as_of(id, 0).await
    }

    /// Returns once the events, and the deliveries that forward them, are on disk.
    pub async fn receive(
        &self,
        mut source: Arc<LiveSource>,
        inbound: Inbound,
    ) -> Result<Acknowledgement> {
        let inbound = Arc::new(inbound);
        let mut is_current = false;
        loop {
            let (events, reply) = match self.examine(&source, &inbound).await? {
                Examined::Handshake(reply) => return Ok(Acknowledgement::Reply(reply)),
                Examined::Events(events, reply) => (events, reply),
            };
            let event_type = events.events.first().and_then(|event| event.event_type.clone());
            let matched_at = (!is_current).then_some(source.routes.version);
            let received = match self.committer.receive(NewEvents { matched_at, ..events }).await? {
                Ok(received) => received,
                // Its secret or its endpoints have changed. What is read now is new enough.
                Err(Refusal::Stale(tenants)) => {
                    source = self
                        .source_as_of(source.id, tenants.into_values().max().unwrap_or(0))
                        .await?;
                    is_current = true;
                    continue;
                }
                Err(Refusal::NonceReused) => {
                    let reason =
                        "The signature's token came before with another event, so it was copied.";
                    self.note_rejection(&source, ErrorKind::Unauthorized, "token_reused", reason);
                    return Err(unauthorized());
                }
                Err(Refusal::NoTenant | Refusal::KeyReused(_)) => {
                    return Err(Error::not_found("source"));
                }
            };
            self.count_received(&source, &received);
            return Ok(match (reply, received.first()) {
                (Some(reply), _) => Acknowledgement::Reply(reply),
                (None, Some(&Received { id, duplicate: true })) => {
                    Acknowledgement::Duplicate { id }
                }
                (None, Some(&Received { id, .. })) => Acknowledgement::Stored { id, event_type },
                (None, None) => return Err(Error::internal("a verified request held no event")),
            });
        }
    }

    /// Adds to what the operator sees under the source's rejections.
    pub fn note_rejection(
        &self,
        source: &LiveSource,
        kind: ErrorKind,
        code: &'static str,
        reason: &str,
    ) {
        self.metrics.rejections.with_label_values(&[code]).inc();
        let record = RejectionRecord {
            http_status: kind.http_status().into(),
            code: code.into(),
            reason: reason.into(),
            at: now(),
        };
        self.journal.reject(source.id, record);
    }

    async fn source_as_of(&self, id: i64, version: i64) -> Result<Arc<LiveSource>> {
        let gateway = self.clone();
        let load = move |tx: &Tx, id: &i64| LiveSource::load(tx, *id, &gateway);
        let source = self
            .sources
            .get(&self.store, &id, move |source| source.routes.version >= version, load)
            .await?;
        let source = source.ok_or_else(|| Error::not_found("source"))?;
        if !source.active {
            let error = Error::forbidden("The source is inactive.").with_code("source_inactive");
            self.note_rejection(&source, error.kind, error.code, &error.detail);
            return Err(error);
        }
        Ok(source)
    }

    async fn examine(&self, source: &Arc<LiveSource>, inbound: &Arc<Inbound>) -> Result<Examined> {
        let examined = if inbound.body.len() <= INLINE_BYTES {
            source.examine(inbound)
        } else {
            let (source, inbound) = (source.clone(), inbound.clone());
            tokio::task::spawn_blocking(move || source.examine(&inbound))
                .await
                .map_err(Error::internal)?
        };
        examined.map_err(|rejection| {
            // A sender that has not proved itself learns nothing.
            let error = match rejection.kind {
                RejectionKind::Unauthorized => unauthorized(),
                RejectionKind::Malformed => {
                    Error::new(ErrorKind::Invalid, "invalid_event", &rejection.reason)
                }
                RejectionKind::MethodNotAllowed => {
                    Error::new(ErrorKind::MethodNotAllowed, "method_not_allowed", "Use POST.")
                }
                RejectionKind::NoSecret => {
                    Error::new(ErrorKind::Unavailable, "no_secret", "The source has no secret yet.")
                }
            };
            self.note_rejection(source, error.kind, rejection.code, &rejection.reason);
            error
        })
    }

    fn count_received(&self, source: &LiveSource, received: &[Received]) {
        let duplicates = received.iter().filter(|event| event.duplicate).count();
        let stored = received.len() - duplicates;
        self.metrics.events.inc_by(stored as u64);
        self.metrics.duplicates.inc_by(duplicates as u64);
        self.journal
            .count(&source.tenant_id, Activity { received: stored as i64, ..Activity::default() });
    }
}

enum Examined {
    Handshake(Reply),
    Events(NewEvents, Option<Reply>),
}

impl LiveSource {
    fn load(tx: &Tx, id: i64, gateway: &Gateway) -> Result<Option<Self>> {
        let Some(record) = tx.source(id)? else { return Ok(None) };
        let Some(routes) = Routes::load(tx, &record.tenant_id, Some(id))? else { return Ok(None) };
        let source = Opened::new(record, &gateway.master_key)?;
        let (tenant_id, active) = (source.record.tenant_id.as_str().into(), source.record.active);
        Ok(Some(Self {
            id,
            tenant_id,
            active,
            verifier: source.verifier()?.with_max_nesting(gateway.config.limits.inbound_nesting),
            routes,
            diagnosed_at: 0.into(),
        }))
    }

    fn examine(
        &self,
        Inbound { method, url, headers, body }: &Inbound,
    ) -> Result<Examined, providers::Rejection> {
        let (request, now) = (Request { method, url, headers, body }, now());
        let verdict =
            self.verifier.verify(&request, Time(now).timestamp()).map_err(|rejection| {
                let is_due = |last: Millis| ((now - last).abs() >= DIAGNOSE_EVERY).then_some(now);
                let may_diagnose = self
                    .diagnosed_at
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_due)
                    .is_ok();
                if may_diagnose && body.len() <= INLINE_BYTES {
                    self.verifier.explain(&request, Time(now).timestamp(), rejection)
                } else {
                    rejection
                }
            })?;
        let (events, reply, nonce) = match verdict {
            Verdict::Handshake(reply) => return Ok(Examined::Handshake(reply)),
            Verdict::Events { events, reply, nonce } => (events, reply, nonce),
        };
        let headers = StoredHeaders {
            all: self.verifier.stored_headers(headers),
            forwarded: self.verifier.forwarded_headers(&request),
            ..StoredHeaders::default()
        };
        let events = events.into_iter().map(|event| {
            let targets = self
                .routes
                .targets_of(event.event_type.as_deref(), &headers.document(&event.payload));
            NewEvent {
                dedup_key: event.dedup_key.map(|key| key_digest("event", &key)),
                targets,
                event_id: event.id,
                event_type: event.event_type,
                body: event.payload,
            }
        });
        let events = NewEvents {
            tenant_id: self.tenant_id.clone(),
            matched_at: None,
            source: self.id,
            nonce: nonce.map(|nonce| key_digest("nonce", &nonce)),
            headers: headers.encode(),
            events: events.collect(),
        };
        Ok(Examined::Events(events, reply))
    }
}

fn unauthorized() -> Error {
    Error::new(
        ErrorKind::Unauthorized,
        "invalid_signature",
        "The signature is missing or not valid.",
    )
}
