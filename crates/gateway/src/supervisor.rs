//! The supervisor notices when one of the gateway's own tasks has died.
//!
//! A node whose dispatcher is gone would go on accepting messages and send none. It is better for
//! the process to exit, since its supervisor then restarts it and the store has all of its work.

use std::sync::Arc;

use tokio::{
    sync::SetOnce,
    task::{JoinHandle, JoinSet},
};

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Supervisor(Arc<SetOnce<Error>>);

impl Supervisor {
    /// Fails the node if one of the tasks dies.
    pub fn supervise(&self, what: &'static str, tasks: JoinSet<()>) -> JoinHandle<()> {
        let this = self.clone();
        tokio::spawn(async move {
            if let Err(error) = watch(what, tasks).await {
                this.fail(error);
            }
        })
    }

    /// Says that this node can no longer do its work. The first reason is the one that is kept.
    pub fn fail(&self, error: Error) {
        let _ = self.0.set(error);
    }

    pub async fn failed(&self) -> Error {
        self.0.wait().await.clone()
    }
}

/// Returns when all of the tasks have finished, or as soon as one dies.
async fn watch(what: &str, mut tasks: JoinSet<()>) -> Result<()> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(|cause| Error::internal(format_args!("{what} has died: {cause}")))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_reported_while_other_tasks_still_run() {
        let mut tasks = JoinSet::new();
        tasks.spawn(std::future::pending());
        tasks.spawn(async {});
        tasks.spawn(async { panic!("a bug") });
        let error = watch("the dispatcher", tasks).await.unwrap_err().to_string();
        assert!(error.contains("the dispatcher has died") && error.contains("a bug"), "{error}");
    }
}
