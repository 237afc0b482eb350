//! The console's first page, from counts that are kept by the minute.

use hookgate_store::{ALL_TENANTS, Activity, EndpointFilter, Page, now};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Caller, Endpoint, Gateway, Result, Time, input::words, journal::MINUTE};

const ENDPOINTS_SHOWN: usize = 20;

words! {
    pub enum Window { Hour = "1h", Day = "24h", Week = "7d" }
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OverviewQuery {
    #[param(inline)]
    window: Option<Window>,
}

#[derive(Serialize, ToSchema)]
pub struct Overview {
    step_seconds: i64,
    series: Vec<Step>,
    backlog: Backlog,
    /// Those not replayed.
    dead_letters: i64,
    attention: Vec<Endpoint>,
}

#[derive(Serialize, ToSchema)]
pub struct Step {
    at: Time,
    published: i64,
    received: i64,
    /// Attempts.
    succeeded: i64,
    /// Attempts.
    failed: i64,
    dead: i64,
    mean_duration_ms: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Backlog {
    pending: i64,
    oldest_due_seconds: Option<i64>,
}

impl Gateway {
    pub async fn overview(&self, caller: Caller, query: OverviewQuery) -> Result<Overview> {
        let tenant_id = caller.reach()?;
        let (steps, step_minutes) = match query.window.unwrap_or(Window::Hour) {
            Window::Hour => (60, 1),
            Window::Day => (72, 20),
            Window::Week => (84, 120),
        };
        let _ = self.journal.flush().await;
        self.browse(move |gateway, tx| {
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
            let troubled =
                EndpointFilter { tenant_id, troubled: true, ..EndpointFilter::default() };
            let mut troubled = tx.list_endpoints(&troubled, Page::of(10 * ENDPOINTS_SHOWN))?.items;
            troubled.sort_by_key(|endpoint| (endpoint.active, -endpoint.health.failures));
            Ok(Overview {
                step_seconds: step_minutes * 60,
                series: sums
                    .into_iter()
                    .zip(0..)
                    .map(|(sum, n)| step(first + n * step_minutes, sum))
                    .collect(),
                backlog: Backlog { pending: backlog.pending, oldest_due_seconds },
                dead_letters: backlog.dead_letters,
                attention: troubled
                    .into_iter()
                    .take(ENDPOINTS_SHOWN)
                    .map(|e| gateway.show_endpoint(&caller, e))
                    .collect::<Result<_>>()?,
            })
        })
        .await
    }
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
