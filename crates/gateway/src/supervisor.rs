//! Noticing that one of the gateway's own tasks has died.
//!
//! A node whose dispatcher is gone would go on accepting messages and send none. It is better for
//! the process to exit, since its supervisor then restarts it and the store has all of its work.

use tokio::task::JoinSet;

use crate::{Error, Result};

/// Returns when all of the tasks have finished, or as soon as one dies.
pub(crate) async fn watch(what: &str, mut tasks: JoinSet<()>) -> Result<()> {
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
