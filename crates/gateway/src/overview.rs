//! The overview is the console's first page. It shows recent traffic, the backlog, and the endpoints
//! and sources that need attention. Traffic comes from counts that are kept by the minute, so no
//! history is read.

use std::sync::Arc;

use hookgate_store::{ALL_TENANTS, Activity, EndpointFilter, EndpointRecord, Page, Tx, now};

use crate::{
    access::Caller,
    config::Config,
    database::Database,
    endpoint::Endpoint,
    error::Result,
    inbound::{Opened, Source},
    journal::{Journal, MINUTE},
    time::Time,
    vault::Vault,
    words::words,
};

const ENDPOINTS_SHOWN: usize = 20;
const SOURCES_SHOWN: usize = 20;

words! {
    pub enum Window { Hour = "1h", Day = "24h", Week = "7d" }
}

pub struct Overview {
    pub step_seconds: i64,
    pub series: Vec<Step>,
    pub backlog: Backlog,
    pub dead_letters: i64,
    pub attention: Vec<Endpoint>,
    pub failing_sources: Vec<Source>,
}

pub struct Step {
    pub at: Time,
    pub published: i64,
    pub received: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub dead: i64,
    pub mean_duration_ms: Option<f64>,
}

pub struct Backlog {
    pub pending: i64,
    pub oldest_due_seconds: Option<i64>,
}

#[derive(Clone)]
pub struct Overviews {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) journal: Arc<Journal>,
}

impl Overviews {
    pub async fn get(&self, caller: Caller, window: Window) -> Result<Overview> {
        let tenant_id = caller.reach()?;
        let (steps, step_minutes) = match window {
            Window::Hour => (60, 1),
            Window::Day => (72, 20),
            Window::Week => (84, 120),
        };
        let _ = self.journal.flush().await;
        let Self { config, vault, .. } = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let now = now();
                let first = (now / MINUTE / step_minutes + 1 - steps) * step_minutes;
                let mut sums = vec![Activity::default(); steps as usize];
                for (minute, activity) in
                    tx.activity(tenant_id.as_deref().unwrap_or(ALL_TENANTS), first..=now / MINUTE)?
                {
                    sums[((minute - first) / step_minutes) as usize] += activity;
                }
                let backlog = tx.backlog(tenant_id.as_deref())?;
                let oldest_due_seconds = backlog
                    .earliest_due
                    .filter(|due_at| *due_at <= now)
                    .map(|due_at| (now - due_at) / 1000);
                Ok(Overview {
                    step_seconds: step_minutes * 60,
                    series: sums
                        .into_iter()
                        .zip(0..)
                        .map(|(sum, n)| step(first + n * step_minutes, sum))
                        .collect(),
                    backlog: Backlog { pending: backlog.pending, oldest_due_seconds },
                    dead_letters: backlog.dead_letters,
                    failing_sources: failing_sources(tx, &config, &vault, tenant_id.as_deref())?,
                    attention: needing_attention(tx, tenant_id)?
                        .into_iter()
                        .map(|record| Endpoint::show(tx, &config, &vault, &caller, record))
                        .collect::<Result<_>>()?,
                })
            })
            .await
    }
}

/// Endpoints that Hookgate deactivated come first, then those that fail most, and then those with a
/// held ordering key.
fn needing_attention(tx: &Tx, tenant_id: Option<String>) -> Result<Vec<EndpointRecord>> {
    let mut held = tx.endpoints_with_held_keys(tenant_id.as_deref(), now(), ENDPOINTS_SHOWN)?;
    let troubled = EndpointFilter { tenant_id, troubled: true, ..EndpointFilter::default() };
    let mut found = tx.list_endpoints(&troubled, Page::of(10 * ENDPOINTS_SHOWN))?.items;
    found.sort_by_key(|endpoint| (endpoint.active, -endpoint.health.failures));
    held.retain(|row| found.iter().all(|endpoint| endpoint.row != *row));
    found.extend(tx.endpoints(&held)?);
    found.truncate(ENDPOINTS_SHOWN);
    Ok(found)
}

fn failing_sources(
    tx: &Tx,
    config: &Config,
    vault: &Vault,
    tenant_id: Option<&str>,
) -> Result<Vec<Source>> {
    let mut ids = tx.failing_sources(tenant_id)?;
    ids.truncate(SOURCES_SHOWN);
    let show =
        |record| Source::show(tx, &config.public_url, Opened::new(record, &vault.master_key)?);
    tx.sources(&ids)?.into_iter().map(show).collect()
}

fn step(
    minute: i64,
    Activity { published, received, succeeded, failed, dead, duration_ms }: Activity,
) -> Step {
    let attempts = succeeded + failed;
    let mean_duration_ms = (attempts > 0).then(|| duration_ms as f64 / attempts as f64);
    Step {
        at: Time(minute * MINUTE),
        published,
        received,
        succeeded,
        failed,
        dead,
        mean_duration_ms,
    }
}
