//! Starts and stops the dispatcher and the background tasks.

use std::sync::Arc;

use tokio::task::{JoinHandle, JoinSet};

use super::Gateway;
use crate::{
    Error, Result,
    access::KnownKeys,
    cluster,
    dispatch::{Dispatcher, Inbox},
    send::Sending,
    signals::Signal,
    threads::SendingRuntime,
    upkeep::Upkeep,
};

pub(super) struct Running {
    /// It outlives the dispatcher, since a test send may be using a connection that it opened.
    runtime: SendingRuntime,
    dispatcher: JoinHandle<()>,
    background: JoinHandle<()>,
}

impl Gateway {
    pub(super) async fn run(
        &self,
        sending: Arc<Sending>,
        upkeep: Upkeep,
        known_keys: Arc<KnownKeys>,
        inbox: Inbox,
    ) -> Result<()> {
        let mut background = JoinSet::new();
        if let Some(node) = &self.node {
            cluster::start(node, &mut background).await?;
        } else {
            self.signals
                .send(Signal::Waiting(self.database.look_up(|tx| Ok(tx.waiting_lanes()?)).await?));
        }
        background.spawn(known_keys.keep_current(self.database.store.clone()));
        background.spawn(self.intake.clone().keep_finishing(self.complaints.clone()));
        let (access, intake) = (self.access.clone(), self.intake.clone());
        let sender = sending.clone();
        let tidy = move || {
            sender.drop_unused();
            access.drop_unused();
            intake.drop_unused();
        };
        upkeep.start(tidy, &mut background);
        let dispatch = Dispatcher {
            config: self.config.clone(),
            vault: self.vault.clone(),
            database: self.database.clone(),
            committer: self.committer.clone(),
            sending,
            cluster: self.cluster.clone(),
            journal: self.journal.clone(),
            metrics: self.metrics.clone(),
            complaints: self.complaints.clone(),
        };
        let runtime = SendingRuntime::start()?;
        let mut dispatcher = JoinSet::new();
        dispatcher.spawn_on(dispatch.run(inbox), &runtime.handle);
        let dispatcher = self.supervisor.supervise("the dispatcher", dispatcher);
        let background = self.supervisor.supervise("a background task", background);
        *self.running.lock() = Some(Running { runtime, dispatcher, background });
        Ok(())
    }

    /// Ends when this node can no longer do its work. The process should then exit, so that its
    /// supervisor sees the failure.
    pub async fn failed(&self) -> Error {
        self.supervisor.failed().await
    }

    /// Starts no more attempts, and ends the waits of polling workers. This node's endpoints go to
    /// the other nodes as they fall quiet.
    pub fn wind_down(&self) {
        self.signals.send(Signal::Stop);
        self.polling.waiting.stop();
        self.cluster.iter().for_each(|cluster| cluster.begin_leaving());
    }

    /// Finishes the attempts in flight, records them, and closes the store.
    pub async fn stop(&self) {
        self.wind_down();
        let Some(Running { runtime, dispatcher, background }) = self.running.lock().take() else {
            return;
        };
        let _ = dispatcher.await;
        drop(runtime);
        self.committer.close().await;
        self.holding.finish_writing().await;
        background.abort();
        let _ = background.await;
        let left = match &self.node {
            Some(node) => cluster::leave(node).await,
            None => Ok(()),
        };
        let uses = self.access.key_uses.write(&self.database.store).await;
        if let Err(error) = left.and(self.journal.flush().await).and(uses) {
            tracing::warn!(%error, "stopped without a last write");
        }
        self.database.store.close().await;
    }
}
