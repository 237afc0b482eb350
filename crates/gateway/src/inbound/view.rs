//! A source as its owner sees it, without its secrets.

use hookgate_providers::{CustomScheme, Provider};
use hookgate_store::{Tx, now};
use serde::{Deserialize, Serialize};

use super::opened::Opened;
use crate::{error::Result, input::Metadata, repeats::Outcome, time::Time, words::words};

words! {
    pub enum SourceStatus { Healthy = "healthy", Failing = "failing" }
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub id: i64,
    pub tenant_id: String,
    pub name: String,
    pub slug: Option<String>,
    pub active: bool,
    pub provider: Provider,
    pub tolerance_seconds: Option<u32>,
    pub custom: Option<CustomScheme>,
    pub has_secret: bool,
    pub overlap_until: Option<Time>,
    pub url: String,
    /// How many refused requests are held.
    pub held: i64,
    pub health: SourceHealth,
    pub metadata: Metadata,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Outcome for Source {
    fn subject(&self) -> (Option<&str>, String) {
        (Some(&self.tenant_id), format!("source {}", self.id))
    }
}

#[derive(Serialize, Deserialize)]
pub struct SourceHealth {
    pub status: SourceStatus,
    pub reason: Option<String>,
    pub failing_since: Option<Time>,
}

impl Source {
    pub(crate) fn show(tx: &Tx, public_url: &str, source: Opened) -> Result<Self> {
        let verifier = source.verifier()?;
        let Opened { record, settings, sealed, new_token } = source;
        let token = new_token.map(|token| format!("/{token}")).unwrap_or_default();
        let failure = tx.source_failure(record.id)?;
        Ok(Self {
            id: record.id,
            tenant_id: record.tenant_id,
            name: record.name,
            slug: record.slug,
            active: record.active,
            provider: settings.provider,
            tolerance_seconds: verifier.tolerance_seconds(),
            custom: settings.custom,
            has_secret: verifier.has_secret(),
            overlap_until: sealed.secrets.overlap_until(now()),
            url: format!("{public_url}/sources/{}/receive{token}", record.id),
            held: tx.count_held_requests(Some(record.id))?,
            health: SourceHealth {
                status: failure.as_ref().map_or(SourceStatus::Healthy, |_| SourceStatus::Failing),
                failing_since: failure.as_ref().map(|failure| Time(failure.since)),
                reason: failure.map(|failure| failure.reason),
            },
            metadata: settings.metadata,
            created_at: Time(record.created_at),
            updated_at: Time(record.updated_at),
        })
    }
}
