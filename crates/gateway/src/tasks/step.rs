//! What one step of a task works with.

use hookgate_store::{EndpointRecord, Millis, Page, TaskRecord, Tx};
use serde::de::DeserializeOwned;

use crate::{Error, Result, Retention, endpoint::Settings, news::News};

/// One transaction. Other tenants' commits wait behind it, so it should take about 10 ms.
pub(super) struct Step<'a> {
    pub tx: &'a Tx<'a>,
    pub task: &'a TaskRecord,
    /// How many deliveries it may change or queue.
    pub rows: usize,
    pub retention: Retention,
    pub now: Millis,
    pub news: &'a mut Vec<News>,
    /// What it adds to the task's `done`.
    pub done: usize,
    /// Endpoints that must send nothing until the task has ended.
    pub holds: Vec<i64>,
}

impl Step<'_> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.task.arguments.as_deref().unwrap_or("null"))?)
    }

    pub fn subject(&self) -> Result<i64> {
        self.task.subject.ok_or_else(|| Error::internal("a task has lost its subject"))
    }

    pub fn endpoint(&self, row: i64) -> Result<EndpointRecord> {
        self.tx.endpoints(&[row])?.pop().ok_or_else(|| Error::not_found("endpoint"))
    }

    pub fn page(&self, after: Option<i64>) -> Page {
        Page { after, ..Page::of(self.rows) }
    }

    /// Deleting is about twice as quick as the other work, and must keep up with the fastest intake.
    pub fn page_to_delete(&self, after: Option<i64>) -> Page {
        Page { after, ..Page::of(2 * self.rows) }
    }

    /// A request that was routed before the task began may still be committing. This waits for it,
    /// and returns `next`. New commits then wait for this step, so it must do nothing else.
    pub fn wait_for_intake<C>(&self, next: C) -> Result<Option<C>> {
        self.tx.wait_for_intake()?;
        Ok(Some(next))
    }

    /// Queues those that are finished again.
    pub fn requeue(&mut self, endpoint: &EndpointRecord, deliveries: &[i64]) -> Result<()> {
        let ordered = Settings::of(endpoint)?.ordered;
        self.done += self.tx.requeue(endpoint.row, ordered, deliveries, self.now)?.len();
        if ordered {
            // A later step may queue an earlier one, and this step may have displaced one.
            self.holds.push(endpoint.row);
            self.news.push(News::LaneChanged(endpoint.row));
        } else {
            self.news.push(News::Queued(vec![endpoint.row]));
        }
        Ok(())
    }
}
