//! Checks a change to a source, and saves it.

use hookgate_providers::{CustomScheme, Provider};
use hookgate_store::{SourceRecord, Tx, now};

use super::{
    Source, Sources,
    opened::{Opened, Sealed, Settings},
};
use crate::{
    Caller, Error, Result,
    audit::{self, Deed, Fields},
    endpoint::{self, SecretRing, not_masked, pattern::needs_event_type},
    input::{Metadata, at_most, not_reset, required, within},
    news::News,
};

/// The ids that follow it must stay below 2^53, which is all that JavaScript's numbers can hold.
pub const HIGHEST_CHOSEN_ID: i64 = 1 << 52;

/// In a change, `None` leaves a field as it is, and `Some(None)` resets it to its default.
#[derive(Default)]
pub struct SourceInput {
    pub id: Option<i64>,
    pub name: Option<Option<String>>,
    pub slug: Option<Option<String>>,
    pub secret: Option<Option<String>>,
    pub active: Option<Option<bool>>,
    pub provider: Option<Option<Provider>>,
    pub tolerance_seconds: Option<Option<u32>>,
    pub verify_token: Option<Option<String>>,
    pub custom: Option<Option<CustomScheme>>,
    pub metadata: Option<Option<Metadata>>,
    pub tenant_id: Option<String>,
}

impl Sources {
    /// A new source, checked before it takes a number, which PostgreSQL would not give back.
    pub(crate) fn draft(&self, tenant_id: &str, input: SourceInput) -> Result<Opened> {
        let id = input.id.map(|id| within("id", id, 1..=HIGHEST_CHOSEN_ID)).transpose()?;
        let (settings, sealed) = Default::default();
        let record = SourceRecord {
            id: id.unwrap_or_default(),
            tenant_id: tenant_id.into(),
            name: required("name", input.name.clone().flatten())?,
            slug: None,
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

    /// Stores a [draft](Self::draft), under the id that was chosen for it or a new one.
    pub(crate) fn insert(
        &self,
        tx: &Tx,
        caller: &Caller,
        mut source: Opened,
        news: &mut Vec<News>,
    ) -> Result<Source> {
        check_slug_is_free(tx, &source.record)?;
        match source.record.id {
            0 => source.record.id = tx.new_source_id()?,
            _ if !caller.is_admin() => {
                return Err(Error::forbidden("Choosing a source's id needs the admin key."));
            }
            id => take_id(tx, id)?,
        }
        self.save(tx, caller, None, source, news)
    }

    pub(crate) fn edit(
        &self,
        tx: &Tx,
        caller: &Caller,
        record: SourceRecord,
        input: SourceInput,
        news: &mut Vec<News>,
    ) -> Result<Source> {
        self.edit_opened(tx, caller, Opened::new(record, &self.vault.master_key)?, input, news)
    }

    /// Like [`Self::edit`], but what the input leaves out is reset, except for the secrets.
    pub(crate) fn replace(
        &self,
        tx: &Tx,
        caller: &Caller,
        record: SourceRecord,
        mut input: SourceInput,
        news: &mut Vec<News>,
    ) -> Result<Source> {
        let source = Opened::new(record, &self.vault.master_key)?;
        input.active.get_or_insert(Some(true));
        input.provider.get_or_insert(Some(Default::default()));
        input.custom.get_or_insert_default();
        input.metadata.get_or_insert_default();
        // An export has the window in force, which may be the provider's default.
        let window = *input.tolerance_seconds.get_or_insert_default();
        if window.is_some()
            && window == source.verifier()?.tolerance_seconds()
            && input.provider == Some(Some(source.settings.provider))
        {
            input.tolerance_seconds = None;
        }
        // Giving the current secret again must not end the overlap of a rotation.
        input.secret.take_if(|given| given.as_deref() == source.sealed.secrets.current());
        self.edit_opened(tx, caller, source, input, news)
    }

    fn edit_opened(
        &self,
        tx: &Tx,
        caller: &Caller,
        mut source: Opened,
        input: SourceInput,
        news: &mut Vec<News>,
    ) -> Result<Source> {
        let record = &source.record;
        not_reset("name", &input.name)?;
        not_reset("secret", &input.secret)?;
        not_reset("active", &input.active)?;
        not_reset("provider", &input.provider)?;
        if input.id.is_some_and(|given| given != record.id) {
            return Err(Error::invalid("id", "cannot be changed"));
        }
        if input.tenant_id.is_some()
            && *caller.tenant(input.tenant_id.as_deref())? != record.tenant_id
        {
            return Err(Error::invalid("tenant_id", "cannot be changed"));
        }
        let (before, gave_types) = (source.fields(), source.settings.gives_event_types());
        self.apply(&mut source, input)?;
        check_slug_is_free(tx, &source.record)?;
        if gave_types && !source.settings.gives_event_types() {
            check_no_endpoint_needs_types(tx, &source.record)?;
        }
        self.save(tx, caller, Some(before), source, news)
    }

    /// An edit that changes nothing writes nothing.
    fn save(
        &self,
        tx: &Tx,
        caller: &Caller,
        before: Option<Fields>,
        mut source: Opened,
        news: &mut Vec<News>,
    ) -> Result<Source> {
        let (tenant_id, id) = (source.record.tenant_id.clone(), source.record.id);
        let deed = Deed::saved("source", &*tenant_id, id, before, source.fields());
        if !deed.changes_nothing() {
            audit::record(tx, caller, deed)?;
            self.write(tx, &mut source, news)?;
        }
        // This builds its verifier, so settings that it refuses undo the transaction.
        self.show(tx, source)
    }

    pub(super) fn write(&self, tx: &Tx, source: &mut Opened, news: &mut Vec<News>) -> Result<()> {
        let Opened { record, settings, sealed, .. } = source;
        // A draft has no stored settings yet.
        if !record.settings.is_empty() {
            record.updated_at = now();
        }
        record.settings = serde_json::to_string(settings)?;
        record.sealed = self.vault.master_key.seal(&record.tenant_id, sealed)?;
        news.push(News::SourceChanged(record.id));
        Ok(tx.save_source(record)?)
    }

    fn apply(&self, source: &mut Opened, input: SourceInput) -> Result<()> {
        let (had_token_in_url, limits) = (source.has_token_in_url(), &self.config.limits);
        let Opened { record, settings, sealed, .. } = source;
        if let Some(name) = input.name.flatten() {
            record.name = limits.name("name", &name)?;
        }
        if let Some(slug) = input.slug {
            record.slug = limits.optional_name("slug", slug.as_deref())?;
        }
        if let Some(Some(token)) = &input.verify_token {
            not_masked("verify_token", token)?;
            at_most("verify_token", token, limits.endpoint_field_bytes)?;
        }
        if let Some(metadata) = input.metadata {
            limits.endpoint_field("metadata", &metadata)?;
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

    pub(super) fn checked_secret(&self, source: &Opened, secret: String) -> Result<String> {
        if source.has_token_in_url() {
            let problem = "must be left out: with auth url, Hookgate generates the token, and a rotation replaces it";
            return Err(Error::invalid("secret", problem));
        }
        not_masked("secret", &secret)?;
        at_most("secret", &secret, self.config.limits.endpoint_field_bytes)?;
        Ok(secret)
    }
}

fn check_slug_is_free(tx: &Tx, source: &SourceRecord) -> Result<()> {
    let Some(slug) = &source.slug else { return Ok(()) };
    if tx.source_with_slug(&source.tenant_id, slug)?.is_none_or(|found| found.id == source.id) {
        return Ok(());
    }
    let detail = "slug: another source of this tenant already has it";
    Err(Error { field: Some("slug".into()), ..Error::conflict("duplicate_id", detail) })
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

fn take_id(tx: &Tx, id: i64) -> Result<()> {
    check_id_is_free(tx, id)?;
    Ok(tx.take_source_id(id)?)
}
