//! This module detects a connection pooler that loses track of prepared statements, so that the
//! node can refuse to start.
//!
//! All nodes give their statements the same names. Behind such a pooler, one node could therefore
//! run another's statement with its own values, which is worse than an error.

use tokio::task::JoinSet;
use tokio_postgres::error::SqlState;

use super::{Server, server::START_PATIENCE};
use crate::{Error, Result};

impl Server {
    pub async fn check_pooler(&self) -> Result<()> {
        match tokio::time::timeout(START_PATIENCE, self.keeps_statements()).await {
            Ok(Ok(true)) => Ok(()),
            Ok(Ok(false)) => Err(Error::Setup(
                "the connection pooler does not keep prepared statements: \
                 connect to PostgreSQL directly, or through a pool in session mode"
                    .into(),
            )),
            Ok(Err(error)) => Err(error),
            Err(_) => Err(Error::Unavailable(format!(
                "PostgreSQL did not answer within {START_PATIENCE:?}"
            ))),
        }
    }

    async fn keeps_statements(&self) -> Result<bool> {
        let ((client, wire, _), (rival, rival_wire, _)) =
            (self.connect().await?, self.connect().await?);
        let _wires = JoinSet::from_iter([wire, rival_wire]);
        let token = fastrand::i64(0..);
        let probe = async {
            let statement = client.prepare(&format!("SELECT {token}::bigint")).await?;
            // A pool in transaction mode gives the rival the connection that was just freed.
            rival.batch_execute("BEGIN").await?;
            client.batch_execute("BEGIN READ ONLY").await?;
            let rows = client.query(&statement, &[]).await?;
            // Hanging up inside a transaction would make PostgreSQL log a complaint.
            drop(statement);
            client.batch_execute("ROLLBACK").await?;
            rival.batch_execute("ROLLBACK").await?;
            Ok::<_, tokio_postgres::Error>(
                rows.iter().any(|row| row.try_get(0).ok() == Some(token)),
            )
        };
        let mix_ups = [SqlState::UNDEFINED_PSTATEMENT, SqlState::DUPLICATE_PSTATEMENT];
        match probe.await {
            Err(error) if error.code().is_some_and(|code| mix_ups.contains(code)) => Ok(false),
            kept => Ok(kept?),
        }
    }
}
