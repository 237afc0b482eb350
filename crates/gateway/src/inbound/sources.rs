//! The service that makes, changes and lists sources, and shows what they refused.

use std::sync::Arc;

use hookgate_providers::{CustomScheme, Provider};
use hookgate_store::{RejectionRecord, SourceRecord, Tx, now};

use super::opened::{Opened, Sealed, Settings};
use crate::{
    access::Caller,
    config::Config,
    database::Database,
    endpoint::{self, Rotation, SecretRing, pattern::needs_event_type},
    error::{Error, Result},
    input::{at_most, not_reset, required},
    journal::Journal,
    list::{List, PageQuery},
    news::News,
    tenants,
    time::Time,
    vault::MasterKey,
};

/// In a change, `None` leaves a field as it is, and `Some(None)` resets it to its default.
#[derive(Default)]
pub struct SourceInput {
    pub name: Option<Option<String>>,
    pub secret: Option<Option<String>>,
    pub active: Option<Option<bool>>,
    pub provider: Option<Option<Provider>>,
    pub tolerance_seconds: Option<Option<u32>>,
    pub verify_token: Option<Option<String>>,
    pub custom: Option<Option<CustomScheme>>,
    pub tenant_id: Option<String>,
}

pub struct Source {
    pub id: i64,
    pub tenant_id: String,
    pub name: String,
    pub active: bool,
    pub provider: Provider,
    pub tolerance_seconds: Option<u32>,
    pub custom: Option<CustomScheme>,
    pub has_secret: bool,
    pub overlap_until: Option<Time>,
    pub url: String,
    pub created_at: Time,
}

pub struct Rejection {
    pub at: Time,
    pub http_status: i64,
    pub code: String,
    pub reason: String,
}

#[derive(Clone)]
pub struct Sources {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) master_key: MasterKey,
    pub(crate) journal: Arc<Journal>,
}

impl Sources {
    pub async fn create(&self, caller: Caller, input: SourceInput) -> Result<Source> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        let name = required("name", input.name.clone().flatten())?;
        let (settings, sealed) = Default::default();
        let record = SourceRecord {
            id: 0,
            tenant_id,
            name,
            active: true,
            settings,
            sealed,
            created_at: now(),
        };
        let mut source = Opened {
            record,
            settings: Settings::default(),
            sealed: Sealed::default(),
            new_token: None,
        };
        self.apply(&mut source, input)?;
        // Checked before it takes a number, which PostgreSQL would not give back.
        source.verifier()?;
        let this = self.clone();
        self.database
            .change(Some(&source.record.tenant_id.clone()), move |tx, news| {
                tenants::existing(tx, &source.record.tenant_id)?;
                source.record.id = tx.new_source_id()?;
                this.save(tx, source, news)
            })
            .await
    }

    pub async fn update(&self, caller: Caller, id: i64, input: SourceInput) -> Result<Source> {
        not_reset("name", &input.name)?;
        not_reset("secret", &input.secret)?;
        not_reset("active", &input.active)?;
        not_reset("provider", &input.provider)?;
        let this = self.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let mut source = Opened::new(find(tx, &caller, id)?, &this.master_key)?;
                if input.tenant_id.is_some()
                    && *caller.tenant(input.tenant_id.as_deref())? != source.record.tenant_id
                {
                    return Err(Error::invalid("tenant_id", "cannot be changed"));
                }
                let gave_types = source.settings.gives_event_types();
                this.apply(&mut source, input)?;
                if gave_types && !source.settings.gives_event_types() {
                    check_no_endpoint_needs_types(tx, &source.record)?;
                }
                this.save(tx, source, news)
            })
            .await
    }

    pub async fn deactivate(&self, caller: Caller, id: i64) -> Result<()> {
        self.update(caller, id, SourceInput { active: Some(Some(false)), ..SourceInput::default() })
            .await
            .map(drop)
    }

    /// The sender chooses a secret, so only a token for the URL is generated.
    pub async fn rotate_secret(
        &self,
        caller: Caller,
        id: i64,
        rotation: Rotation,
    ) -> Result<Source> {
        let this = self.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let mut source = Opened::new(find(tx, &caller, id)?, &this.master_key)?;
                let secret = match rotation.secret.clone() {
                    None if source.has_token_in_url() => source.generate_token(),
                    secret => this.checked_secret(&source, required("secret", secret)?)?,
                };
                source.sealed.secrets.rotate(secret, &rotation, now())?;
                this.save(tx, source, news)
            })
            .await
    }

    pub async fn get(&self, caller: Caller, id: i64) -> Result<Source> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                this.show(Opened::new(find(tx, &caller, id)?, &this.master_key)?)
            })
            .await
    }

    pub async fn list(
        &self,
        caller: Caller,
        active: Option<bool>,
        page: PageQuery,
    ) -> Result<List<Source>> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let found = tx.list_sources(caller.reach()?.as_deref(), active, page.page()?)?;
                List::of(found, |record| this.show(Opened::new(record, &this.master_key)?))
            })
            .await
    }

    pub async fn rejections(
        &self,
        caller: Caller,
        id: i64,
        page: PageQuery,
    ) -> Result<List<Rejection>> {
        // If the store cannot write, what it already has is still worth showing.
        let _ = self.journal.flush_rejections().await;
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let found = tx.list_rejections(find(tx, &caller, id)?.id, page.page()?)?;
                List::of(found, |RejectionRecord { at, http_status, code, reason }| {
                    Ok(Rejection { at: Time(at), http_status, code, reason })
                })
            })
            .await
    }

    fn apply(&self, source: &mut Opened, input: SourceInput) -> Result<()> {
        let had_token_in_url = source.has_token_in_url();
        let Opened { record, settings, sealed, .. } = source;
        if let Some(name) = input.name.flatten() {
            record.name = self.config.limits.name("name", &name)?;
        }
        if let Some(Some(token)) = &input.verify_token {
            at_most("verify_token", token, self.config.limits.endpoint_field_bytes)?;
        }
        record.active = input.active.flatten().unwrap_or(record.active);
        settings.provider = input.provider.flatten().unwrap_or(settings.provider);
        settings.tolerance_seconds = input.tolerance_seconds.unwrap_or(settings.tolerance_seconds);
        settings.custom = input.custom.unwrap_or(settings.custom.take());
        sealed.verify_token = input.verify_token.unwrap_or(sealed.verify_token.take());

        // Proxies log URLs, so a signing secret never becomes a URL's token, nor the other way round.
        source.sealed.secrets =
            match (input.secret.flatten(), had_token_in_url, source.has_token_in_url()) {
                (Some(secret), ..) => SecretRing::only(self.checked_secret(source, secret)?),
                (None, false, true) => SecretRing::only(source.generate_token()),
                (None, true, false) => SecretRing::default(),
                (None, ..) => return Ok(()),
            };
        Ok(())
    }

    fn checked_secret(&self, source: &Opened, secret: String) -> Result<String> {
        if source.has_token_in_url() {
            let problem = "must be left out: with auth url, Hookgate generates the token, and a rotation replaces it";
            return Err(Error::invalid("secret", problem));
        }
        at_most("secret", &secret, self.config.limits.endpoint_field_bytes)?;
        Ok(secret)
    }

    fn save(&self, tx: &Tx, mut source: Opened, news: &mut Vec<News>) -> Result<Source> {
        source.record.settings = serde_json::to_string(&source.settings)?;
        source.record.sealed = self.master_key.seal(&source.record.tenant_id, &source.sealed)?;
        tx.save_source(&source.record)?;
        news.push(News::SourceChanged(source.record.id));
        // This builds its verifier, so settings that it refuses undo the transaction.
        self.show(source)
    }

    fn show(&self, source: Opened) -> Result<Source> {
        let verifier = source.verifier()?;
        let Opened { record, settings, sealed, new_token } = source;
        let token = new_token.map(|token| format!("/{token}")).unwrap_or_default();
        Ok(Source {
            id: record.id,
            tenant_id: record.tenant_id,
            name: record.name,
            active: record.active,
            provider: settings.provider,
            tolerance_seconds: verifier.tolerance_seconds(),
            custom: settings.custom,
            has_secret: verifier.has_secret(),
            overlap_until: sealed.secrets.overlap_until(now()),
            url: format!("{}/sources/{}/receive{token}", self.config.public_url, record.id),
            created_at: Time(record.created_at),
        })
    }
}

fn check_no_endpoint_needs_types(tx: &Tx, source: &SourceRecord) -> Result<()> {
    for record in tx.active_endpoints(&source.tenant_id)? {
        if record.source == Some(source.id)
            && needs_event_type(&endpoint::Settings::of(&record)?.events)
        {
            let problem = format!(
                "is needed by the endpoint {}, which chooses events by type: change its events first",
                record.endpoint_id
            );
            return Err(Error::invalid("custom.event_type", problem));
        }
    }
    Ok(())
}

pub(super) fn find(tx: &Tx, caller: &Caller, id: i64) -> Result<SourceRecord> {
    caller.pick("source", tx.source(id)?, |source| (&source.tenant_id, true))
}
