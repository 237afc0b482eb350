//! Gives each tenant's scripts their turns on the threads that run scripts.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::{
    engine::{self, Engine, Texts},
    webhook::{Script, Webhook},
};
use crate::{Error, Limits};

/// How long a tenant keeps its thread while it has more to run. Taking one costs more than a script.
const TURN: Duration = Duration::from_millis(20);
/// How long a webhook waits behind its tenant's others, on top of its own time limit.
const PATIENCE: Duration = Duration::from_secs(15);
/// An engine takes about half a megabyte.
const ENGINES_KEPT: usize = 256;

pub(crate) struct Transformer {
    limits: Limits,
    threads: Semaphore,
    tenants: Mutex<HashMap<Arc<str>, Tenant>>,
}

#[derive(Default)]
struct Tenant {
    waiting: VecDeque<Run>,
    is_running: bool,
    /// It is here while no script is running.
    engine: Option<Engine>,
    was_used: bool,
}

struct Run {
    script: Arc<Script>,
    input: Option<Texts>,
    has_started: Arc<AtomicBool>,
    reply: oneshot::Sender<Result<Texts, String>>,
}

pub(crate) enum Failure {
    /// What the script did wrong.
    Script(String),
    /// It never ran, because the tenant's other scripts took too long.
    Busy,
}

impl Failure {
    /// For a caller who waits for the result. `field` holds the script.
    pub fn into_error(self, field: &str) -> Error {
        match self {
            Self::Script(problem) => Error::invalid(field, problem).with_code("transform_failed"),
            Self::Busy => {
                Error::overloaded("The tenant's transformations are busy. Try again shortly.")
            }
        }
    }
}

impl Transformer {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            threads: Semaphore::new(limits.transform_threads),
            tenants: Mutex::default(),
        })
    }

    /// Whether the script compiles, and defines `handler`.
    pub async fn check(
        self: &Arc<Self>,
        tenant_id: &Arc<str>,
        script: Script,
    ) -> Result<(), Failure> {
        self.run(tenant_id, script.into(), None).await.map(drop)
    }

    /// `None` if the script cancels the webhook.
    pub async fn transform(
        self: &Arc<Self>,
        tenant_id: &Arc<str>,
        script: &Arc<Script>,
        webhook: Webhook,
    ) -> Result<Option<Webhook>, Failure> {
        let output = self.run(tenant_id, script.clone(), Some(webhook.for_script(script))).await?;
        webhook.changed_to(output, &self.limits).map_err(Failure::Script)
    }

    /// Frees the engines that have not been used since the last call.
    pub fn drop_unused(&self) {
        let is_unused = |_: &_, tenant: &mut Tenant| {
            !tenant.is_running && !std::mem::take(&mut tenant.was_used)
        };
        let unused: Vec<_> = self.tenants.lock().extract_if(is_unused).collect();
        drop(unused);
    }

    async fn run(
        self: &Arc<Self>,
        tenant_id: &Arc<str>,
        script: Arc<Script>,
        input: Option<Texts>,
    ) -> Result<Texts, Failure> {
        let ((reply, replied), has_started) =
            (oneshot::channel(), Arc::new(AtomicBool::new(false)));
        let was_running = {
            let mut tenants = self.tenants.lock();
            let tenant = tenants.entry(tenant_id.clone()).or_default();
            tenant.waiting.push_back(Run {
                script,
                input,
                has_started: has_started.clone(),
                reply,
            });
            tenant.was_used = true;
            std::mem::replace(&mut tenant.is_running, true)
        };
        if !was_running {
            tokio::spawn(self.clone().take_turns(tenant_id.clone()));
        }
        let mut replied = std::pin::pin!(replied);
        // The engine cannot interrupt every built-in function, so a script that has begun may still be late.
        let limit = PATIENCE + self.limits.transform_time;
        let mut result = tokio::time::timeout(limit, &mut replied).await;
        if result.is_err() && has_started.load(Ordering::Relaxed) {
            result = tokio::time::timeout(limit, replied).await;
        }
        match result {
            Ok(Ok(output)) => output.map_err(Failure::Script),
            _ if has_started.load(Ordering::Relaxed) => {
                Err(Failure::Script(engine::out_of_time(&self.limits)))
            }
            _ => Err(Failure::Busy),
        }
    }

    async fn take_turns(self: Arc<Self>, tenant_id: Arc<str>) {
        loop {
            let _thread = self.threads.acquire().await;
            let (this, tenant_id) = (self.clone(), tenant_id.clone());
            // After a panic, the tenant's other scripts still get their turns.
            if !tokio::task::spawn_blocking(move || this.take_turn(&tenant_id))
                .await
                .unwrap_or_else(|it| it.is_panic())
            {
                return;
            }
        }
    }

    /// Returns whether the tenant has more to run.
    fn take_turn(&self, tenant_id: &str) -> bool {
        let mut engine =
            self.tenants.lock().get_mut(tenant_id).and_then(|tenant| tenant.engine.take());
        let began = Instant::now();
        loop {
            let mut tenants = self.tenants.lock();
            let has_room = tenants.len() <= ENGINES_KEPT;
            let Some(tenant) = tenants.get_mut(tenant_id) else { return false };
            let next = (began.elapsed() < TURN).then(|| tenant.waiting.pop_front()).flatten();
            let Some(Run { script, input, has_started, reply }) = next else {
                tenant.is_running = !tenant.waiting.is_empty();
                let has_more = tenant.is_running;
                match has_more || has_room {
                    true => tenant.engine = engine,
                    false => _ = tenants.remove(tenant_id),
                }
                return has_more;
            };
            drop(tenants);
            if !reply.is_closed() {
                has_started.store(true, Ordering::Relaxed);
                let _ = reply.send(engine::run(&mut engine, &self.limits, &script, input.as_ref()));
            }
        }
    }
}
