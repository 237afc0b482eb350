//! Making, changing and listing sources.

use hookgate_providers::{self as providers, CustomScheme, Provider, Verifier};
use hookgate_store::{RejectionRecord, SourceRecord, Tx, now};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Caller, Error, Gateway, List, MasterKey, PageQuery, Result, Rotation, Time,
    endpoint::SecretRing,
    input::{at_most, given, not_reset, required},
    news::News,
    tenants,
    vault::random_hex,
};

/// In a change, an absent field stays as it is, and null resets one that has a default.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SourceInput {
    /// Required at creation.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, example = "Shop")]
    name: Option<Option<String>>,
    /// A named provider's source may start without one, and with `custom.auth: "url"` it is generated.
    /// Setting it ends all earlier secrets at once.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, example = "the secret that the sender signs with")]
    secret: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    active: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Provider>)]
    provider: Option<Option<Provider>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<u32>)]
    tolerance_seconds: Option<Option<u32>>,
    /// For Meta's handshake. Write-only.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    verify_token: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<CustomScheme>)]
    custom: Option<Option<CustomScheme>>,
    tenant_id: Option<String>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SourceQuery {
    active: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Source {
    id: i64,
    tenant_id: String,
    name: String,
    active: bool,
    provider: Provider,
    /// The window in force, where the provider signs a time.
    tolerance_seconds: Option<u32>,
    custom: Option<CustomScheme>,
    has_secret: bool,
    /// When the earlier secrets end, while a rotation's overlap runs.
    overlap_until: Option<Time>,
    /// What to give the provider. With `custom.auth: "url"`, only the reply that generates a token
    /// has it as the last segment.
    url: String,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct Rejection {
    at: Time,
    http_status: i64,
    code: String,
    reason: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Settings {
    provider: Provider,
    tolerance_seconds: Option<u32>,
    custom: Option<CustomScheme>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sealed {
    secrets: SecretRing,
    verify_token: Option<String>,
}

/// A source with its stored parts read.
pub(super) struct Opened {
    pub record: SourceRecord,
    settings: Settings,
    sealed: Sealed,
    /// A token for the URL that was generated just now, and so is to be shown.
    new_token: Option<String>,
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

    fn has_token_in_url(&self) -> bool {
        self.settings.custom.as_ref().is_some_and(CustomScheme::has_token_in_url)
    }

    fn generate_token(&mut self) -> String {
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

impl Gateway {
    pub async fn create_source(&self, caller: Caller, input: SourceInput) -> Result<Source> {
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
        self.change(move |gateway, tx, news| {
            tenants::existing(tx, &source.record.tenant_id)?;
            source.record.id = tx.new_source_id()?;
            gateway.save_source(tx, source, news)
        })
        .await
    }

    pub async fn update_source(
        &self,
        caller: Caller,
        id: i64,
        input: SourceInput,
    ) -> Result<Source> {
        not_reset("name", &input.name)?;
        not_reset("secret", &input.secret)?;
        not_reset("active", &input.active)?;
        not_reset("provider", &input.provider)?;
        self.change(move |gateway, tx, news| {
            let mut source = Opened::new(find(tx, &caller, id)?, &gateway.master_key)?;
            if input.tenant_id.is_some()
                && *caller.tenant(input.tenant_id.as_deref())? != source.record.tenant_id
            {
                return Err(Error::invalid("tenant_id", "cannot be changed"));
            }
            gateway.apply(&mut source, input)?;
            gateway.save_source(tx, source, news)
        })
        .await
    }

    pub async fn deactivate_source(&self, caller: Caller, id: i64) -> Result<()> {
        self.update_source(
            caller,
            id,
            SourceInput { active: Some(Some(false)), ..SourceInput::default() },
        )
        .await
        .map(drop)
    }

    /// The sender chooses a secret, so only a token for the URL is generated.
    pub async fn rotate_source_secret(
        &self,
        caller: Caller,
        id: i64,
        rotation: Rotation,
    ) -> Result<Source> {
        self.change(move |gateway, tx, news| {
            let mut source = Opened::new(find(tx, &caller, id)?, &gateway.master_key)?;
            let secret = match rotation.secret.clone() {
                None if source.has_token_in_url() => source.generate_token(),
                secret => gateway.checked_secret(&source, required("secret", secret)?)?,
            };
            source.sealed.secrets.rotate(secret, &rotation, now())?;
            gateway.save_source(tx, source, news)
        })
        .await
    }

    pub async fn source(&self, caller: Caller, id: i64) -> Result<Source> {
        self.browse(move |gateway, tx| {
            gateway.show_source(Opened::new(find(tx, &caller, id)?, &gateway.master_key)?)
        })
        .await
    }

    pub async fn list_sources(
        &self,
        caller: Caller,
        query: SourceQuery,
        page: PageQuery,
    ) -> Result<List<Source>> {
        self.browse(move |gateway, tx| {
            let found = tx.list_sources(caller.reach()?.as_deref(), query.active, page.page()?)?;
            List::of(found, |record| gateway.show_source(Opened::new(record, &gateway.master_key)?))
        })
        .await
    }

    pub async fn list_rejections(
        &self,
        caller: Caller,
        id: i64,
        page: PageQuery,
    ) -> Result<List<Rejection>> {
        // If the store cannot write, what it already has is still worth showing.
        let _ = self.journal.flush_rejections().await;
        self.browse(move |_, tx| {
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

    fn save_source(&self, tx: &Tx, mut source: Opened, news: &mut Vec<News>) -> Result<Source> {
        source.record.settings = serde_json::to_string(&source.settings)?;
        source.record.sealed = self.master_key.seal(&source.record.tenant_id, &source.sealed)?;
        tx.save_source(&source.record)?;
        news.push(News::SourceChanged(source.record.id));
        // This builds its verifier, so settings that it refuses undo the transaction.
        self.show_source(source)
    }

    fn show_source(&self, source: Opened) -> Result<Source> {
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

pub(super) fn find(tx: &Tx, caller: &Caller, id: i64) -> Result<SourceRecord> {
    caller.pick("source", tx.source(id)?, |source| (&source.tenant_id, true))
}
