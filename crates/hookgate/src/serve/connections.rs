//! This module keeps a listener's open connections within their limit.
//!
//! Silent callers must not be able to shut out new ones. So at the limit, the connection whose
//! caller has been silent for longest is closed, whether it is idle, stalled in a request or not
//! reading a reply. If one tenant has more than half of the limit, one of its own is closed first.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderValue, header::CONNECTION};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    task::{self, JoinError, JoinSet},
    time::{Instant, timeout},
};

use tokio_rustls::TlsAcceptor;

use super::socket::{Activity, Patience, Socket, WaitStart};
use crate::{
    api::{Peer, Service},
    settings::LimitArgs,
};

/// Also bounds a request's headers.
const READ_BUFFER: usize = 128 << 10;
/// A caller that has been silent for less than this is probably about to send. A new caller may
/// have to wait as long for its place.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_secs(2);
/// How long a stop waits for the replies to requests that have arrived whole.
const LAST_REPLY_PATIENCE: Duration = Duration::from_secs(60);

pub struct Connections {
    service: Service,
    tls: Option<TlsAcceptor>,
    patience: Arc<Patience>,
    limit: usize,
    tasks: JoinSet<()>,
    activities: HashMap<task::Id, (Arc<Activity>, Peer)>,
    /// Those that were waiting at the last look, the first to go last. One look serves many evictions.
    waiting: Vec<(WaitStart, Arc<Activity>)>,
    looked_at: Instant,
}

impl Connections {
    pub fn new(
        service: Service,
        tls: Option<TlsAcceptor>,
        limits: &LimitArgs,
        limit: usize,
    ) -> Self {
        let patience = Arc::new(Patience {
            header_timeout: limits.header_timeout,
            body_timeout: limits.body_timeout,
            idle_timeout: limits.idle_timeout,
            started: Instant::now(),
            stopped: OnceLock::new(),
        });
        let (tasks, activities, waiting) = Default::default();
        Self {
            service,
            tls,
            patience,
            limit,
            tasks,
            activities,
            waiting,
            looked_at: Instant::now(),
        }
    }

    pub fn add(&mut self, stream: TcpStream) {
        let (activity, peer) = (Arc::<Activity>::default(), Peer::default());
        let socket = Socket::new(stream, self.patience.clone(), activity.clone(), peer.clone());
        let connection = Connection {
            service: self.service.clone(),
            patience: self.patience.clone(),
            activity: activity.clone(),
            peer: peer.clone(),
        };
        let task = match self.tls.clone() {
            None => self.tasks.spawn(connection.serve(socket)),
            // The socket counts a handshake as a request's head, so a stalled one ends as such.
            Some(tls) => self.tasks.spawn(async move {
                if let Ok(stream) = tls.accept(socket).await {
                    connection.serve(stream).await;
                }
            }),
        };
        self.activities.insert(task.id(), (activity, peer));
    }

    pub fn count(&mut self) -> usize {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.forget(ended);
        }
        self.tasks.len()
    }

    /// Returns when no more than the limit are open.
    pub async fn keep_to_limit(&mut self) {
        while self.count() > self.limit {
            self.evict_one().await;
        }
    }

    /// Returns when some connection has ended, or after a moment if none does.
    pub async fn evict_one(&mut self) {
        let mut pause = SHORTEST_WAIT;
        if let Some((since, activity)) = self.next_to_go() {
            match SHORTEST_WAIT.checked_sub(self.patience.instant(since).elapsed()) {
                Some(left) => pause = left,
                None => activity.evict(since),
            }
        }
        if let Ok(Some(ended)) = timeout(pause, self.tasks.join_next_with_id()).await {
            self.forget(ended);
        }
    }

    /// Answers the requests under way, and takes no further ones.
    pub async fn finish(mut self) {
        let _ = self.patience.stopped.set(Instant::now());
        self.activities.values().for_each(|(activity, _)| activity.wake());
        let all_ended = async { while self.tasks.join_next().await.is_some() {} };
        let _ = timeout(LAST_REPLY_PATIENCE, all_ended).await;
    }

    fn next_to_go(&mut self) -> Option<(WaitStart, Arc<Activity>)> {
        let has_gone_on = |(since, it): &mut (_, Arc<Activity>)| it.waiting_since() != Some(*since);
        while self.waiting.pop_if(has_gone_on).is_some() {}
        if self.waiting.is_empty() || self.looked_at.elapsed() >= SHORTEST_WAIT {
            self.look();
        }
        self.waiting.last().cloned()
    }

    fn look(&mut self) {
        let (mut held, mut waiting) = (HashMap::<_, usize>::new(), Vec::new());
        for (activity, peer) in self.activities.values() {
            let tenant = peer.tenant();
            tenant.iter().for_each(|tenant| *held.entry(tenant.clone()).or_default() += 1);
            waiting.extend(activity.waiting_since().map(|since| (since, activity.clone(), tenant)));
        }
        waiting.sort_unstable_by_key(|(since, ..)| *since);

        let (mut over_share, mut others) = (Vec::new(), Vec::new());
        for (since, activity, tenant) in waiting {
            let is_silent = self.patience.instant(since).elapsed() >= SHORTEST_WAIT;
            match tenant.and_then(|tenant| held.get_mut(&tenant)) {
                Some(count) if is_silent && *count > self.limit / 2 => {
                    *count -= 1;
                    over_share.push((since, activity));
                }
                _ => others.push((since, activity)),
            }
        }
        self.waiting = over_share.into_iter().chain(others).rev().collect();
        self.looked_at = Instant::now();
    }

    /// A panic in one request has been logged, and is no reason to stop serving the others.
    fn forget(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        self.activities.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
    }
}

struct Connection {
    service: Service,
    patience: Arc<Patience>,
    activity: Arc<Activity>,
    peer: Peer,
}

impl Connection {
    async fn serve(self, mut socket: impl AsyncRead + AsyncWrite + Unpin) {
        let Self { service, patience, activity, peer } = &self;
        let answer = service_fn(|request| {
            activity.begin_request();
            async move {
                let mut response = service.call(request, peer).await?;
                activity.end_request();
                if patience.stopped.get().is_some() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut http = http1::Builder::new();
        // Without `half_close`, hyper drops the handler of a caller that hangs up after its last byte.
        http.half_close(true).header_read_timeout(None).max_buf_size(READ_BUFFER);
        let mut connection = http.serve_connection(TokioIo::new(&mut socket), answer);
        let outcome = (&mut connection).await;
        let unread = connection.into_parts().read_buf;
        match outcome {
            Ok(()) => {}
            Err(error) if error.is_parse_too_large() => service.note_refused_head(&unread).await,
            Err(_) => return,
        }
        drop(unread);
        // Closing with a refused body unread would reset the connection, and the caller might never see why.
        let _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
    }
}
