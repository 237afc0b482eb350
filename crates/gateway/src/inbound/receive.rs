//! From a provider's request to stored events.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_providers::{Rejection, RejectionKind, Reply};
use hookgate_store::{Activity, NewEvents, Received, Refusal, RejectionRecord, Tx, now};
use http::{HeaderMap, Method, header::CONTENT_ENCODING};
use tokio::sync::Semaphore;

use super::{LiveSource, live::Examined};
use crate::{Error, ErrorKind, Gateway, Result, threads::INLINE_BYTES};

/// The memory budget counts a body as it was sent, so only a few are decompressed at once.
static DECOMPRESSING: Semaphore = Semaphore::const_new(4);

pub struct Inbound {
    pub method: Method,
    /// As the provider called it, by `--public-url`.
    pub url: String,
    /// Whether the path goes on after `/receive/`.
    pub has_token: bool,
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
            let note = |error: &Error| self.note_error(&source, error);
            let (events, reply) = match examine(&source, &inbound).await.inspect_err(note)? {
                Examined::Refused(rejection) => return Err(self.refuse(&source, rejection)),
                Examined::Handshake(reply) => return Ok(Acknowledgement::Reply(reply)),
                Examined::Events(events, reply) => (events, reply),
            };
            let event_type = events.events.first().and_then(|event| event.event_type.clone());
            let matched_at = (!is_current).then_some(source.routes.version);
            let committed = self.committer.receive(NewEvents { matched_at, ..events }).await;
            let received = match committed.map_err(Error::from).inspect_err(note)? {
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

    /// Lists a request that failed with this error among the source's rejections.
    pub fn note_error(&self, source: &LiveSource, error: &Error) {
        self.note_rejection(source, error.kind, error.code, &error.detail);
    }

    fn note_rejection(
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
            .live_sources
            .get(&self.store, &id, move |source| source.routes.version >= version, load)
            .await?;
        let source = source.ok_or_else(|| Error::not_found("source"))?;
        if !source.active {
            let error = Error::forbidden("The source is inactive.").with_code("source_inactive");
            self.note_error(&source, &error);
            return Err(error);
        }
        Ok(source)
    }

    /// Lists the refusal, and returns what the sender may know of it.
    fn refuse(&self, source: &LiveSource, rejection: Rejection) -> Error {
        let error = match rejection.kind {
            // A sender that has not proved itself learns nothing.
            RejectionKind::Unauthorized => unauthorized(),
            RejectionKind::Malformed => {
                Error::new(ErrorKind::Invalid, "invalid_event", &rejection.reason)
            }
            RejectionKind::TooLarge => {
                Error::new(ErrorKind::TooLarge, "too_large", &rejection.reason)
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

async fn examine(source: &Arc<LiveSource>, inbound: &Arc<Inbound>) -> Result<Examined> {
    if inbound.has_token && !source.has_token_in_url() {
        let detail = "There is no such route: this source's URL ends in /receive.";
        return Err(Error::new(ErrorKind::NotFound, "not_found", detail));
    }
    let turn = match inbound.headers.contains_key(CONTENT_ENCODING) {
        true => Some(DECOMPRESSING.acquire().await.map_err(Error::internal)?),
        false if inbound.body.len() > INLINE_BYTES => None,
        false => return source.examine(inbound),
    };
    let (source, inbound) = (source.clone(), inbound.clone());
    let examine = move || {
        let _turn = turn;
        source.examine(&inbound)
    };
    tokio::task::spawn_blocking(examine).await.map_err(Error::internal)?
}

fn unauthorized() -> Error {
    Error::new(
        ErrorKind::Unauthorized,
        "invalid_signature",
        "The signature is missing or not valid.",
    )
}
