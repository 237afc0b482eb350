//! The service that makes, changes and lists sources, and shows what they refused.

use std::{sync::Arc, time::Duration};

use hookgate_providers::{CustomScheme, Provider};
use hookgate_store::{RejectionRecord, SourceFilter, SourceRecord, Tx, now};

use super::{
    opened::{Opened, Sealed, Settings},
    view::Source,
};
use crate::{
    access::Caller,
    config::Config,
    database::Database,
    endpoint::{self, Rotation, SecretRing, pattern::needs_event_type},
    error::{Error, Result},
    input::{Metadata, at_most, not_reset, required, search_term, within},
    journal::Journal,
    list::{List, PageQuery},
    news::News,
    refused::Refused,
    repeats::once,
    tenants,
    time::Time,
    vault::Vault,
};

/// The ids that follow it must stay below 2^53, which is all that JavaScript's numbers can hold.
pub(crate) const HIGHEST_CHOSEN_ID: i64 = 1 << 52;
const CATCH_UP_PATIENCE: Duration = Duration::from_millis(500);

/// In a change, `None` leaves a field as it is, and `Some(None)` resets it to its default.
#[derive(Default)]
pub struct SourceInput {
    pub id: Option<i64>,
    pub name: Option<Option<String>>,
    pub secret: Option<Option<String>>,
    pub active: Option<Option<bool>>,
    pub provider: Option<Option<Provider>>,
    pub tolerance_seconds: Option<Option<u32>>,
    pub verify_token: Option<Option<String>>,
    pub custom: Option<Option<CustomScheme>>,
    pub metadata: Option<Option<Metadata>>,
    pub tenant_id: Option<String>,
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
    pub(crate) vault: Arc<Vault>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) refused: Refused,
}

impl Sources {
    pub async fn create(&self, caller: Caller, input: SourceInput) -> Result<Source> {
        let chosen_id = input.id;
        if chosen_id.is_some() && !caller.is_admin() {
            return Err(Error::forbidden("Choosing a source's id needs the admin key."));
        }
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let (this, mut source) = (self.clone(), self.draft(&tenant_id, input)?);
        self.database
            .change(Some(&tenant_id), move |tx, news| {
                once(tx, &this.vault.data_key, &caller, || {
                    tenants::existing(tx, &source.record.tenant_id)?;
                    match chosen_id {
                        Some(id) => take_id(tx, id)?,
                        None => source.record.id = tx.new_source_id()?,
                    }
                    this.save(tx, source, news)
                })
            })
            .await
    }

    /// A new source, checked before it takes a number, which PostgreSQL would not give back.
    pub(crate) fn draft(&self, tenant_id: &str, input: SourceInput) -> Result<Opened> {
        let id = input.id.map(|id| within("id", id, 1..=HIGHEST_CHOSEN_ID)).transpose()?;
        let (settings, sealed) = Default::default();
        let record = SourceRecord {
            id: id.unwrap_or_default(),
            tenant_id: tenant_id.into(),
            name: required("name", input.name.clone().flatten())?,
            active: true,
            settings,
            sealed,
            created_at: now(),
            updated_at: now(),
        };
        let (settings, sealed) = (Settings::default(), Sealed::default());
        let mut source = Opened { record, settings, sealed, new_token: None };
        self.apply(&mut source, input)?;
        source.verifier().map(|_| source)
    }

    pub async fn update(&self, caller: Caller, id: i64, input: SourceInput) -> Result<Source> {
        not_reset("name", &input.name)?;
        not_reset("secret", &input.secret)?;
        not_reset("active", &input.active)?;
        not_reset("provider", &input.provider)?;
        if input.id.is_some_and(|given| given != id) {
            return Err(Error::invalid("id", "cannot be changed"));
        }
        self.catch_up(&caller, id).await?;
        let this = self.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let mut source = Opened::new(find(tx, &caller, id)?, &this.vault.master_key)?;
                if input.tenant_id.is_some()
                    && *caller.tenant(input.tenant_id.as_deref())? != source.record.tenant_id
                {
                    return Err(Error::invalid("tenant_id", "cannot be changed"));
                }
                source.record.updated_at = now();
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
        self.catch_up(&caller, id).await?;
        let this = self.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                once(tx, &this.vault.data_key, &caller, || {
                    let mut source = Opened::new(find(tx, &caller, id)?, &this.vault.master_key)?;
                    let secret = match rotation.secret.clone() {
                        None if source.has_token_in_url() => source.generate_token(),
                        secret => this.checked_secret(&source, required("secret", secret)?)?,
                    };
                    source.sealed.secrets.rotate(secret, &rotation, now())?;
                    source.record.updated_at = now();
                    this.save(tx, source, news)
                })
            })
            .await
    }

    pub async fn get(&self, caller: Caller, id: i64) -> Result<Source> {
        self.catch_up(&caller, id).await?;
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                this.show(tx, Opened::new(find(tx, &caller, id)?, &this.vault.master_key)?)
            })
            .await
    }

    pub async fn list(
        &self,
        caller: Caller,
        active: Option<bool>,
        q: Option<String>,
        page: PageQuery,
    ) -> Result<List<Source>> {
        let filter = SourceFilter { tenant_id: caller.reach()?, active, search: search_term(q) };
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let found = tx.list_sources(&filter, page.page()?)?;
                List::of(found, |record| {
                    this.show(tx, Opened::new(record, &this.vault.master_key)?)
                })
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
        if let Some(metadata) = input.metadata {
            self.config.limits.endpoint_field("metadata", &metadata)?;
            settings.metadata = metadata.unwrap_or_default();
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

    pub(crate) fn save(&self, tx: &Tx, mut source: Opened, news: &mut Vec<News>) -> Result<Source> {
        source.record.settings = serde_json::to_string(&source.settings)?;
        source.record.sealed =
            self.vault.master_key.seal(&source.record.tenant_id, &source.sealed)?;
        tx.save_source(&source.record)?;
        news.push(News::SourceChanged(source.record.id));
        // This builds its verifier, so settings that it refuses undo the transaction.
        self.show(tx, source)
    }

    fn show(&self, tx: &Tx, source: Opened) -> Result<Source> {
        Source::show(tx, &self.config.public_url, source)
    }

    /// Has the store catch up with what this node has just refused, so that the reply shows it.
    async fn catch_up(&self, caller: &Caller, id: i64) -> Result<()> {
        let (owner, turn) = (caller.clone(), caller.turn());
        self.database.browse(turn.as_deref(), move |tx| find(tx, &owner, id)).await?;
        self.refused.holding.wait_until_written(id, CATCH_UP_PATIENCE).await;
        // If the store cannot write, what it already has is still worth showing.
        let _ = self.refused.watch.review(Some(id)).await;
        Ok(())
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

pub(crate) fn check_id_is_free(tx: &Tx, id: i64) -> Result<()> {
    if tx.is_source_id_free(id)? {
        return Ok(());
    }
    let detail = "id: another source has or had this id, and ids are never reused";
    Err(Error { field: Some("id".into()), ..Error::conflict("duplicate_id", detail) })
}

pub(crate) fn take_id(tx: &Tx, id: i64) -> Result<()> {
    check_id_is_free(tx, id)?;
    Ok(tx.take_source_id(id)?)
}

pub(crate) fn find(tx: &Tx, caller: &Caller, id: i64) -> Result<SourceRecord> {
    caller.pick("source", tx.source(id)?, |source| (&source.tenant_id, true))
}
