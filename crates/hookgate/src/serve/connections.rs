//! A listener's open connections. When they are at their limit, the one whose caller has been
//! silent for longest makes room, whether it is idle, stalled in a request or not reading a reply.

use std::{
    cmp::Reverse,
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderValue, header::CONNECTION};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    task::{self, JoinError, JoinSet},
    time::{Instant, timeout},
};

use super::socket::{Activity, Patience, SHORTEST_WAIT, Socket, WaitStart};
use crate::{api::Service, settings::LimitArgs};

/// Also bounds a request's headers.
const READ_BUFFER: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(2);
/// How long a stop waits for the replies to requests that have arrived whole.
const LAST_REPLY_PATIENCE: Duration = Duration::from_secs(60);

pub struct Connections {
    service: Service,
    patience: Arc<Patience>,
    limit: usize,
    tasks: JoinSet<()>,
    activities: HashMap<task::Id, Arc<Activity>>,
    /// Those that were waiting at the last look, the longest last. Any wait that began since then
    /// is shorter than these, so one look serves many evictions.
    waiting: Vec<(WaitStart, Arc<Activity>)>,
}

impl Connections {
    pub fn new(service: Service, limits: &LimitArgs, limit: usize) -> Self {
        let patience = Arc::new(Patience {
            header_timeout: limits.header_timeout,
            idle_timeout: limits.idle_timeout,
            started: Instant::now(),
            stopped: OnceLock::new(),
        });
        let (tasks, activities, waiting) = Default::default();
        Self { service, patience, limit, tasks, activities, waiting }
    }

    pub fn add(&mut self, stream: TcpStream) {
        let activity = Arc::<Activity>::default();
        let serving = serve(stream, self.service.clone(), self.patience.clone(), activity.clone());
        self.activities.insert(self.tasks.spawn(serving).id(), activity);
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
        if let Some((since, activity)) = self.longest_waiting()
            && self.patience.instant(since).elapsed() >= SHORTEST_WAIT
        {
            activity.evict(since);
        }
        if let Ok(Some(ended)) = timeout(SHORTEST_WAIT, self.tasks.join_next_with_id()).await {
            self.forget(ended);
        }
    }

    /// Answers the requests under way, and takes no further ones.
    pub async fn finish(mut self) {
        let _ = self.patience.stopped.set(Instant::now());
        self.activities.values().for_each(|activity| activity.wake());
        let all_ended = async { while self.tasks.join_next().await.is_some() {} };
        let _ = timeout(LAST_REPLY_PATIENCE, all_ended).await;
    }

    fn longest_waiting(&mut self) -> Option<(WaitStart, Arc<Activity>)> {
        let has_gone_on = |(since, it): &mut (_, Arc<Activity>)| it.waiting_since() != Some(*since);
        while self.waiting.pop_if(has_gone_on).is_some() {}
        if self.waiting.is_empty() {
            let all = self.activities.values();
            self.waiting.extend(all.filter_map(|it| Some((it.waiting_since()?, it.clone()))));
            self.waiting.sort_unstable_by_key(|(since, _)| Reverse(*since));
        }
        self.waiting.last().cloned()
    }

    /// A panic in one request has been logged, and is no reason to stop serving the others.
    fn forget(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        self.activities.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
    }
}

async fn serve(
    stream: TcpStream,
    service: Service,
    patience: Arc<Patience>,
    activity: Arc<Activity>,
) {
    let mut socket = Socket::new(stream, patience.clone(), activity.clone());
    let (service, patience, activity) = (&service, &patience, &activity);
    let answer = service_fn(|request| {
        activity.begin_request();
        async move {
            let mut response = service.call(request).await?;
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
    if http.serve_connection(TokioIo::new(&mut socket), answer).await.is_ok() {
        // Closing with a refused body unread would reset the connection, and the caller might never see why.
        let _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
    }
}
