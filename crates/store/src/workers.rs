//! Threads that run blocking database work for async callers.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::JoinHandle,
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::{
    Error, Result, Session,
    session::SharedSession,
    turns::{Owner, Turns},
};

type Task = Box<dyn FnOnce(&mut Session) + Send>;

pub(crate) struct Workers {
    queue: Arc<Queue>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    turns: Turns<Task>,
    is_closed: bool,
}

impl Workers {
    /// Starts one thread for each session. One tenant may occupy `per_tenant` of them at once.
    pub fn start(
        name: &str,
        sessions: impl IntoIterator<Item = SharedSession>,
        per_tenant: usize,
    ) -> Result<Self> {
        let state = State { turns: Turns::new(per_tenant), is_closed: false };
        let queue = Arc::new(Queue { state: state.into(), changed: Condvar::new() });
        let mut workers = Self { queue, threads: Mutex::default() };
        for session in sessions {
            let queue = workers.queue.clone();
            workers.threads.get_mut().push(spawn(name, move || queue.serve(&session))?);
        }
        if workers.threads.get_mut().is_empty() {
            workers.queue.close();
        }
        Ok(workers)
    }

    /// Runs work that belongs to no single tenant.
    pub async fn run<T, E>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.run_for(None, work).await
    }

    /// Once queued, the work runs to its end even if the caller stops waiting.
    pub async fn run_for<T, E>(
        &self,
        owner: Owner,
        work: impl FnOnce(&mut Session) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        let task = Box::new(move |session: &mut Session| drop(reply.send(work(session))));
        self.queue.push(owner, task)?;
        result.await.map_err(|_| Error::Fault("the work panicked".into()))?
    }

    /// Blocks until what was queued is done.
    pub fn stop(&self) {
        self.queue.close();
        for thread in std::mem::take(&mut *self.threads.lock()) {
            let _ = thread.join();
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Queue {
    fn push(&self, owner: Owner, task: Task) -> Result<()> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(Error::closed());
        }
        let pushed = state.turns.push(owner, task);
        drop(state);
        self.changed.notify_one();
        pushed.map_err(|_| Error::Overloaded)
    }

    /// A thread that finishes a task looks for the next itself. So a task that had to wait for its
    /// tenant's earlier one needs no other thread to be woken, even after the queue has closed.
    fn serve(&self, session: &SharedSession) {
        let mut state = self.state.lock();
        loop {
            match state.turns.start() {
                Some((owner, task)) => {
                    MutexGuard::unlocked(&mut state, || {
                        let mut session = session.lock();
                        // A panic fails its own caller, and the thread goes on.
                        let _ = catch_unwind(AssertUnwindSafe(|| task(&mut session)));
                        MutexGuard::unlock_fair(session);
                    });
                    state.turns.finish(owner);
                }
                None if state.is_closed => return,
                None => self.changed.wait(&mut state),
            }
        }
    }

    fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    thread.map_err(|error| Error::Setup(format!("cannot start a thread: {error}")))
}
