//! A source is stored as open settings and sealed secrets. This module reads both, for the service
//! that manages sources and for the code that verifies their requests.

use hookgate_providers::{self as providers, CustomScheme, Provider, Verifier};
use hookgate_store::SourceRecord;
use serde::{Deserialize, Serialize};

use crate::{
    audit::Fields,
    endpoint::SecretRing,
    error::{Error, Result},
    input::Metadata,
    time::Time,
    vault::{MasterKey, random_hex},
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub provider: Provider,
    pub tolerance_seconds: Option<u32>,
    pub custom: Option<CustomScheme>,
    #[serde(default)]
    pub metadata: Metadata,
}

impl Settings {
    pub(crate) fn gives_event_types(&self) -> bool {
        self.custom.as_ref().is_none_or(CustomScheme::has_event_type)
    }
}

/// Whether the source's events can have a type.
pub(crate) fn gives_event_types(record: &SourceRecord) -> Result<bool> {
    Ok(serde_json::from_str::<Settings>(&record.settings)?.gives_event_types())
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sealed {
    pub secrets: SecretRing,
    pub verify_token: Option<String>,
}

/// A source with its stored parts read.
pub(crate) struct Opened {
    pub record: SourceRecord,
    pub(crate) settings: Settings,
    pub(crate) sealed: Sealed,
    /// A token for the URL that was generated just now, and so is to be shown.
    pub new_token: Option<String>,
}

impl Opened {
    pub fn new(record: SourceRecord, key: &MasterKey) -> Result<Self> {
        Ok(Self {
            settings: serde_json::from_str(&record.settings)?,
            sealed: key.open(&record.tenant_id, &record.sealed)?,
            new_token: None,
            record,
        })
    }

    pub fn fields(&self) -> Fields {
        Fields::of(&self.settings)
            .with("name", &self.record.name)
            .with("slug", &self.record.slug)
            .with("active", self.record.active)
            .secret("secret", &self.sealed.secrets)
            .secret("verify_token", &self.sealed.verify_token)
    }

    pub fn has_token_in_url(&self) -> bool {
        self.settings.custom.as_ref().is_some_and(CustomScheme::has_token_in_url)
    }

    pub fn generate_token(&mut self) -> String {
        self.new_token.insert(random_hex::<24>()).clone()
    }

    pub fn verifier(&self) -> Result<Verifier> {
        let settings = providers::Settings {
            provider: self.settings.provider,
            tolerance_seconds: self.settings.tolerance_seconds,
            verify_token: self.sealed.verify_token.clone(),
            custom: self.settings.custom.clone(),
        };
        let secrets = self.sealed.secrets.0.iter().map(|secret| providers::Secret {
            text: secret.text.clone(),
            expires_at: secret.expires_at.map(|at| Time(at).timestamp()),
        });
        Verifier::new(&settings, &secrets.collect::<Vec<_>>())
            .map_err(|error| Error::invalid(error.field, error.problem))
    }
}
