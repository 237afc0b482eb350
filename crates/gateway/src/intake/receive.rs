//! From a provider's request to stored events.

use std::sync::Arc;

use hookgate_providers::{Rejection, RejectionKind, Reply};
use hookgate_store::{
    Activity, Millis, NewEvent, NewEvents, Received, Refusal, RejectionRecord, Tx, now,
};
use http::header::CONTENT_ENCODING;
use tokio::sync::Semaphore;

use super::{
    Intake,
    commit::routed,
    live_source::{Examined, LiveSource},
};
use crate::{Error, ErrorKind, Result, refused::Inbound};

/// A provider's batch is committed in parts of this size, since all tenants wait for a commit. If
/// one fails the provider sends the batch again, and the events of earlier parts are then copies.
const PART_EVENTS: usize = 500;
const PART_DELIVERIES: usize = 25_000;
const PART_BYTES: usize = 4 << 20;

/// The memory budget counts a body as it was sent, so only a few are decompressed at once.
static DECOMPRESSING: Semaphore = Semaphore::const_new(4);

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

impl Intake {
    /// Refuses what can be refused before the body is read.
    pub async fn open_source(&self, id: i64) -> Result<Arc<LiveSource>> {
        self.source_as_of(id, 0).await
    }

    /// Returns once the events, and the deliveries that forward them or their fan-outs, are on disk.
    pub async fn receive(
        &self,
        mut source: Arc<LiveSource>,
        inbound: Inbound,
    ) -> Result<Acknowledgement> {
        let (inbound, arrived_at) = (Arc::new(inbound), now());
        let (mut received, mut is_fresh) = (Vec::new(), false);
        loop {
            let note = |error: &Error| self.note_error(&source, error);
            let examined = examine(&source, &inbound, arrived_at).await.inspect_err(note)?;
            let (mut events, reply) = match examined {
                Examined::Unverified(rejection) => {
                    self.refused.holding.hold(source.id, &inbound, arrived_at);
                    return Err(self.refuse(&source, rejection));
                }
                Examined::Refused(rejection) => return Err(self.refuse(&source, rejection)),
                Examined::Handshake(reply) => return Ok(Acknowledgement::Reply(reply)),
                Examined::Events(events, reply) => (events, reply),
            };
            let event_type = events.events.first().and_then(|event| event.event_type.clone());
            events.routed = routed(&source.routes, is_fresh);
            match self.commit_in_parts(events, &mut received).await.inspect_err(note)? {
                Ok(()) => {
                    self.refused.watch.accepted(source.id, source.is_failing);
                    return acknowledgement(reply, received.first(), event_type);
                }
                // Its secret or its endpoints have changed. What is read now is new enough.
                Err(Refusal::Stale(tenants)) => {
                    let version = tenants.into_values().max().unwrap_or(0);
                    (source, is_fresh) = (self.source_as_of(source.id, version).await?, true);
                }
                Err(Refusal::NonceReused) => {
                    let reason =
                        "The signature's token came before with another event, so it was copied.";
                    self.note_rejection(&source, ErrorKind::Unauthorized, "token_reused", reason);
                    return Err(unauthorized());
                }
                Err(_) => return Err(Error::not_found("source")),
            }
        }
    }

    /// `received` has the events that an earlier try has stored, and gets the others.
    pub(super) async fn commit_in_parts(
        &self,
        mut request: NewEvents,
        received: &mut Vec<Received>,
    ) -> Result<Result<(), Refusal>> {
        let mut events =
            std::mem::take(&mut request.events).into_iter().skip(received.len()).peekable();
        while events.peek().is_some() {
            let part = NewEvents {
                events: next_part(&mut events, request.headers.len()),
                ..request.clone()
            };
            match self.committer.receive(part).await? {
                Ok(stored) => {
                    self.count_received(&request.tenant_id, &stored);
                    received.extend(stored);
                }
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        Ok(Ok(()))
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
        // Browsers and crawlers use the wrong method, and the others are not the source's fault.
        let says_nothing = matches!(kind, ErrorKind::MethodNotAllowed | ErrorKind::Forbidden)
            || (kind == ErrorKind::Unavailable && code != "no_secret");
        if !says_nothing {
            self.refused.watch.refused(source.id, reason);
        }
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
        let is_current = move |source: &LiveSource| source.routes.version >= version;
        let source = match self.sources.fresh(&id).filter(|source| is_current(source)) {
            Some(source) => Some(source),
            None => {
                let (vault, config) = (self.vault.clone(), self.config.clone());
                let load = move |tx: &Tx, id: &i64| LiveSource::load(tx, *id, &vault, &config);
                self.sources.get(&self.database.store, &id, is_current, load).await?
            }
        };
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

    fn count_received(&self, tenant_id: &Arc<str>, received: &[Received]) {
        let duplicates = received.iter().filter(|event| event.duplicate).count();
        let stored = received.len() - duplicates;
        self.metrics.events.inc_by(stored as u64);
        self.metrics.duplicates.inc_by(duplicates as u64);
        self.journal.count(tenant_id, Activity { received: stored as i64, ..Activity::default() });
    }
}

/// Each event is stored with the request's headers.
fn next_part(events: &mut impl Iterator<Item = NewEvent>, header_bytes: usize) -> Vec<NewEvent> {
    let (mut part, mut deliveries, mut bytes) = (Vec::new(), 0, 0);
    while part.len() < PART_EVENTS
        && deliveries < PART_DELIVERIES
        && bytes < PART_BYTES
        && let Some(event) = events.next()
    {
        deliveries += event.targets.len();
        bytes += event.body.len() + header_bytes;
        part.push(event);
    }
    part
}

fn acknowledgement(
    reply: Option<Reply>,
    first: Option<&Received>,
    event_type: Option<String>,
) -> Result<Acknowledgement> {
    Ok(match (reply, first) {
        (Some(reply), _) => Acknowledgement::Reply(reply),
        (None, Some(&Received { id, duplicate: true })) => Acknowledgement::Duplicate { id },
        (None, Some(&Received { id, .. })) => Acknowledgement::Stored { id, event_type },
        (None, None) => return Err(Error::internal("a verified request held no event")),
    })
}

pub(super) async fn examine(
    source: &Arc<LiveSource>,
    inbound: &Arc<Inbound>,
    arrived_at: Millis,
) -> Result<Examined> {
    if inbound.has_token && !source.has_token_in_url() {
        let detail = "There is no such route: this source's URL ends in /receive.";
        return Err(Error::new(ErrorKind::NotFound, "not_found", detail));
    }
    let turn = match inbound.headers.contains_key(CONTENT_ENCODING) {
        true => Some(DECOMPRESSING.acquire().await.map_err(Error::internal)?),
        false if source.is_quick_with(inbound.body.len()) => {
            return source.examine(inbound, arrived_at);
        }
        false => None,
    };
    let (source, inbound) = (source.clone(), inbound.clone());
    let examine = move || {
        let _turn = turn;
        source.examine(&inbound, arrived_at)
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
