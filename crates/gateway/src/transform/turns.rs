//! Gives each tenant's scripts their turns in the processes that run scripts.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::{
    child::Turn,
    engine::ScriptLimits,
    process::Process,
    script::{Script, Texts},
    webhook::Webhook,
};
use crate::{Complaints, Error, Limits};

/// How long a webhook waits behind its tenant's others, on top of its own time limit.
const PATIENCE: Duration = Duration::from_secs(15);
/// What is handed over at once. Doing that costs more than a usual script.
const RUNS_IN_A_TURN: usize = 64;
const BYTES_IN_A_TURN: usize = 256 << 10;
const IDLE_LIFE: Duration = Duration::from_secs(60);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

pub(crate) struct Transformer {
    limits: Limits,
    complaints: Complaints,
    turns: Semaphore,
    /// A tenant is here for as long as it is taking turns.
    waiting: Mutex<HashMap<Arc<str>, VecDeque<Run>>>,
    /// The most recently used comes last, and is the first to be used again.
    idle: Mutex<Vec<(Instant, Process)>>,
}

struct Run {
    script: Arc<Script>,
    input: Option<Texts>,
    reply: oneshot::Sender<Result<Texts, String>>,
    /// It was among the unanswered runs when a process ended.
    is_suspect: bool,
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
    pub fn new(limits: Limits, complaints: Complaints) -> Arc<Self> {
        let (turns, (waiting, idle)) =
            (Semaphore::new(limits.transform_processes), Default::default());
        Arc::new(Self { limits, complaints, turns, waiting, idle })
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

    /// Ends the processes that have had nothing to do for a while.
    pub fn drop_unused(&self) {
        let is_unused = |(since, _): &mut (Instant, _)| since.elapsed() > IDLE_LIFE;
        let unused = Vec::from_iter(self.idle.lock().extract_if(.., is_unused));
        drop(unused);
    }

    async fn run(
        self: &Arc<Self>,
        tenant_id: &Arc<str>,
        script: Arc<Script>,
        input: Option<Texts>,
    ) -> Result<Texts, Failure> {
        let (reply, replied) = oneshot::channel();
        let begin = || {
            tokio::spawn(self.clone().take_turns(tenant_id.clone()));
            VecDeque::new()
        };
        self.waiting.lock().entry(tenant_id.clone()).or_insert_with(begin).push_back(Run {
            script,
            input,
            reply,
            is_suspect: false,
        });
        match tokio::time::timeout(PATIENCE + 3 * self.limits.transform_time, replied).await {
            Ok(Ok(output)) => output.map_err(Failure::Script),
            _ => Err(Failure::Busy),
        }
    }

    async fn take_turns(self: Arc<Self>, tenant_id: Arc<str>) {
        loop {
            let _turn = self.turns.acquire().await;
            let Some(mut runs) = self.next_runs(&tenant_id) else { return };
            let (this, owner) = (self.clone(), tenant_id.clone());
            let turn =
                tokio::task::spawn_blocking(move || (this.take_turn(owner, &mut runs), runs));
            let Ok((result, left)) = turn.await else { continue };
            if let Some(waiting) = self.waiting.lock().get_mut(&tenant_id) {
                left.into_iter().rev().for_each(|run| waiting.push_front(run));
            }
            if let Err(error) = result {
                self.complaints.complain("cannot run transformations", error);
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }

    /// `None` if the tenant has nothing left, and its turns are over.
    fn next_runs(&self, tenant_id: &str) -> Option<VecDeque<Run>> {
        let (mut tenants, mut runs, mut bytes) = (self.waiting.lock(), VecDeque::new(), 0);
        let waiting = tenants.get_mut(tenant_id)?;
        while runs.len() < RUNS_IN_A_TURN
            && bytes < BYTES_IN_A_TURN
            && let Some(run) = waiting.pop_front()
        {
            if !run.reply.is_closed() {
                bytes += run.input.as_ref().map_or(0, |(_, payload)| payload.len());
                runs.push_back(run);
            }
        }
        if runs.is_empty() {
            tenants.remove(tenant_id);
        }
        Some(runs).filter(|runs| !runs.is_empty())
    }

    /// It answers and removes the runs from the front, for as long as the turn lasts.
    fn take_turn(&self, tenant_id: Arc<str>, runs: &mut VecDeque<Run>) -> io::Result<()> {
        let Limits {
            transform_time: time, transform_memory: memory, transform_stack: stack, ..
        } = self.limits;
        let limits = ScriptLimits { time, memory, stack };
        let answers_one_by_one = runs.iter().any(|run| run.is_suspect);
        let mut turn =
            Turn { tenant_id, limits, answers_one_by_one, scripts: Vec::new(), runs: Vec::new() };
        for Run { script, input, .. } in runs.iter() {
            let known = turn.scripts.iter().position(|it| it == script);
            turn.runs.push((known.unwrap_or(turn.scripts.len()), input.as_ref()));
            turn.scripts.extend(known.is_none().then(|| script.clone()));
        }
        let idle = self.idle.lock().pop();
        let mut process = idle.map_or_else(Process::start, |(_, process)| Ok(process))?;
        process.begin(&turn)?;
        let answer = |runs: &mut VecDeque<Run>, output| {
            runs.pop_front().map(|run| run.reply.send(output)).is_some() && !runs.is_empty()
        };
        loop {
            let has_more = match process.next_answer() {
                Ok(output) => output.is_some_and(|output| answer(runs, output)),
                Err(error) => {
                    let problem = process.blame(&limits).ok_or(error)?;
                    if answers_one_by_one || runs.len() == 1 {
                        answer(runs, Err(problem));
                    } else {
                        runs.iter_mut().for_each(|run| run.is_suspect = true);
                    }
                    return Ok(());
                }
            };
            if !has_more {
                self.idle.lock().push((Instant::now(), process));
                return Ok(());
            }
        }
    }
}
