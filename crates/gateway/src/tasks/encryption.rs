//! Sealing what an earlier release stored in the clear. `done` counts messages and events.

use hookgate_store::{ALL_TENANTS, History, NewTask, TaskKind, Tx, Unsealed, now};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

/// The last rows at the upgrade. All later ones are sealed from the start.
#[derive(Serialize, Deserialize)]
struct LastRows {
    message: i64,
    event: i64,
}

/// Each is after this row.
#[derive(Serialize, Deserialize)]
pub(super) enum Cursor {
    Messages(i64),
    Events(i64),
    Responses(i64),
}

impl Default for Cursor {
    fn default() -> Self {
        Self::Messages(0)
    }
}

pub(crate) fn start(tx: &Tx) -> Result<()> {
    let (message, event) = (tx.last_row_of(History::Messages)?, tx.last_row_of(History::Events)?);
    if message > 0 || event > 0 {
        let arguments = Some(serde_json::to_string(&LastRows { message, event })?);
        let kind = TaskKind::Encrypt;
        tx.start_task(NewTask { tenant_id: ALL_TENANTS, kind, subject: None, arguments }, now())?;
    }
    Ok(())
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    use Cursor::*;
    let (tx, last, limit): (_, LastRows, _) = (step.tx, step.arguments()?, step.rows);
    let mut seal = |history, after, through| -> Result<Option<i64>> {
        let rows = tx.seal_history(history, Unsealed { after, through, limit })?;
        step.done = rows.len();
        Ok(rows.last().copied())
    };
    Ok(match cursor {
        Messages(after) => {
            Some(seal(History::Messages, after, last.message)?.map_or(Events(0), Messages))
        }
        Events(after) => {
            Some(seal(History::Events, after, last.event)?.map_or(Responses(0), Events))
        }
        Responses(after) => {
            tx.seal_responses(Unsealed { after, through: last.message, limit })?.map(Responses)
        }
    })
}
