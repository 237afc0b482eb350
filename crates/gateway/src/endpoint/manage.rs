//! The service that makes, changes and lists endpoints.
//!
//! Deliveries refer to their endpoint. So deleting one only deactivates it, and erasing one takes its
//! deliveries with it.

use std::sync::Arc;

use hookgate_store::{
    Aliases, ENDPOINT_PREFIX, EndpointFilter, EndpointRecord, NewTask, TaskKind, TaskRecord, Tx,
    now,
};

use super::{
    EndpointKind, Format,
    input::{EndpointInput, check_may_transform, check_secret},
    lookup::{find, pick},
    mask::not_masked,
    secrets::Rotation,
    settings::Settings,
    view::Endpoint,
};
use crate::{
    access::{Caller, issue_token},
    audit::{self, Deed},
    config::Config,
    database::Database,
    error::{Error, Result},
    input::search_term,
    list::{List, PageQuery},
    news::News,
    repeats::once,
    tasks::{Task, Tasks},
    tenants,
    transform::{Script, Transformer},
    vault::Vault,
};

#[derive(Default)]
pub struct EndpointQuery {
    pub active: Option<bool>,
    pub source_id: Option<i64>,
    pub troubled: Option<bool>,
    pub q: Option<String>,
}

#[derive(Clone)]
pub struct Endpoints {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) tasks: Tasks,
    pub(crate) transformer: Arc<Transformer>,
}

impl Endpoints {
    pub async fn create(&self, caller: Caller, input: EndpointInput) -> Result<Endpoint> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let id = match &input.id {
            Some(id) => self.config.limits.id(id)?,
            None => Aliases::new_lasting_id(ENDPOINT_PREFIX),
        };
        self.check_apart(&caller, &input).await?;
        let this = self.clone();
        self.database
            .change(Some(&tenant_id.clone()), move |tx, news| {
                once(tx, &this.vault.data_key, &caller, || {
                    let edit = this.check_new(
                        tx,
                        &caller,
                        &tenants::existing(tx, &tenant_id)?,
                        id,
                        input,
                    )?;
                    Ok(this.save(tx, &caller, edit, news)?.0)
                })
            })
            .await
    }

    /// Creates or replaces, and says whether it created. The tasks are those of [`Self::update`].
    pub async fn put(
        &self,
        caller: Caller,
        id: String,
        input: EndpointInput,
    ) -> Result<(Endpoint, Vec<Task>, bool)> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let id = self.config.limits.id(&id)?;
        if input.id.as_ref().is_some_and(|given| given.trim() != id) {
            return Err(Error::invalid("id", "differs from the one in the path"));
        }

        self.check_apart(&caller, &input).await?;

        let (this, turn) = (self.clone(), tenant_id.clone());
        let put = move |tx: &Tx, news: &mut Vec<News>| {
            let tenant = tenants::existing(tx, &tenant_id)?;
            let (edit, is_new) = this.check_put(tx, &caller, &tenant, id, input)?;
            Ok((this.save(tx, &caller, edit, news)?, is_new))
        };
        let ((endpoint, tasks), is_new) = self.database.change(Some(&turn), put).await?;
        Ok((endpoint, self.started(tasks), is_new))
    }

    /// Also returns the tasks that make what is pending follow a deactivation, or a change of `ordered`.
    pub async fn update(
        &self,
        caller: Caller,
        id: String,
        input: EndpointInput,
    ) -> Result<(Endpoint, Vec<Task>)> {
        self.check_apart(&caller, &input).await?;
        let this = self.clone();
        let (endpoint, tasks) = self
            .database
            .change(caller.turn().as_deref(), move |tx, news| {
                caller.tenant(input.tenant_id.as_deref())?;
                let record = find(tx, &caller, &id)?;
                let edit = this.check_change(
                    tx,
                    &tenants::existing(tx, &record.tenant_id)?,
                    record,
                    input,
                )?;
                this.save(tx, &caller, edit, news)
            })
            .await?;
        Ok((endpoint, self.started(tasks)))
    }

    pub async fn deactivate(&self, caller: Caller, id: String) -> Result<Vec<Task>> {
        let input = EndpointInput { active: Some(Some(false)), ..EndpointInput::default() };
        Ok(self.update(caller, id, input).await?.1)
    }

    /// The endpoint is gone for callers at once, and the task erases its deliveries.
    pub async fn erase(&self, caller: Caller, id: String) -> Result<Task> {
        let turn = caller.turn();
        let begin = move |tx: &Tx, news: &mut Vec<News>| {
            begin_erasing(tx, &caller, &find(tx, &caller, &id)?, news)
        };
        Ok(self.tasks.started(self.database.change_to_free_room(turn.as_deref(), begin).await?))
    }

    pub async fn rotate_secret(
        &self,
        caller: Caller,
        id: String,
        rotation: Rotation,
    ) -> Result<Endpoint> {
        let (this, turn) = (self.clone(), caller.turn());
        let rotate = move |tx: &Tx, news: &mut Vec<News>| {
            once(tx, &this.vault.data_key, &caller, || {
                let mut endpoint = this.open(find(tx, &caller, &id)?)?;
                let EndpointRecord { tenant_id, endpoint_id, .. } = &endpoint.record;
                let deed = Deed::new("endpoint.secret_rotated", &**tenant_id, endpoint_id);
                audit::record(tx, &caller, deed.with(rotation.fields()))?;
                if endpoint.settings.kind == EndpointKind::Poll {
                    let token = Some(replace_token(tx, &endpoint.record, &rotation, news)?);
                    return Ok(Endpoint { token, ..this.show(tx, &caller, endpoint.record)? });
                }
                let (settings, secrets) = (&endpoint.settings, &mut endpoint.sealed.secrets);
                let secret = rotation
                    .secret
                    .clone()
                    .unwrap_or_else(|| settings.generate_secret(secrets.current()));
                not_masked("secret", &secret)?;
                check_secret(settings, &secret)?;
                secrets.rotate(secret.clone(), &rotation, now())?;
                if settings.format == Format::Svix {
                    secrets.make_current_readable();
                }
                endpoint.record.updated_at = now();
                this.write(tx, &mut endpoint)?;
                news.push(News::LaneChanged(endpoint.record.row));
                let secret = rotation.secret.is_none().then_some(secret);
                Ok(Endpoint { secret, ..this.show(tx, &caller, endpoint.record)? })
            })
        };
        self.database.change(turn.as_deref(), rotate).await
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<Endpoint> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                this.show(tx, &caller, find(tx, &caller, &id)?)
            })
            .await
    }

    /// Finds it by its lasting id or its uid.
    pub async fn get_by_alias(&self, caller: Caller, alias: String) -> Result<Endpoint> {
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let record = tx.endpoint_by_alias(&caller.tenant(None)?, &alias)?;
                this.show(tx, &caller, pick(&caller, record)?)
            })
            .await
    }

    pub async fn list(
        &self,
        caller: Caller,
        query: EndpointQuery,
        page: PageQuery,
    ) -> Result<List<Endpoint>> {
        let filter = EndpointFilter {
            tenant_id: caller.reach()?,
            active: query.active,
            source: query.source_id,
            without_forwarding: caller.is_portal(),
            troubled: query.troubled.unwrap_or(false),
            search: search_term(query.q),
        };
        let this = self.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                List::of(tx.list_endpoints(&filter, page.page()?)?, |e| this.show(tx, &caller, e))
            })
            .await
    }

    pub(super) fn show(
        &self,
        tx: &Tx,
        caller: &Caller,
        record: EndpointRecord,
    ) -> Result<Endpoint> {
        Endpoint::show(tx, &self.config, &self.vault, caller, record)
    }

    /// The checks that take too long for a transaction, behind which other writes wait.
    pub(crate) async fn check_apart(&self, caller: &Caller, input: &EndpointInput) -> Result<()> {
        input.check_sizes(&self.config.limits)?;
        let Some(transform) = &input.transform else { return Ok(()) };
        check_may_transform(&self.config, caller)?;
        let Some(Some(code)) = transform.code.clone() else { return Ok(()) };
        let script = Script { endpoint: 0, code, variables: Default::default() };
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        self.transformer
            .check(&tenant_id, script)
            .await
            .map_err(|failure| failure.into_error("transform"))
    }

    fn started(&self, tasks: Vec<TaskRecord>) -> Vec<Task> {
        tasks.into_iter().map(|task| self.tasks.started(task)).collect()
    }
}

/// A poll endpoint has a token where another has a secret.
fn replace_token(
    tx: &Tx,
    record: &EndpointRecord,
    rotation: &Rotation,
    news: &mut Vec<News>,
) -> Result<String> {
    if rotation.secret.is_some() {
        return Err(Error::invalid(
            "secret",
            "must be left out: a poll endpoint's token is generated",
        ));
    }
    tx.expire_tokens(record.row, now() + rotation.overlap()?)?;
    news.push(News::KeysChanged);
    issue_token(tx, record)
}

pub(crate) fn begin_erasing(
    tx: &Tx,
    caller: &Caller,
    record: &EndpointRecord,
    news: &mut Vec<News>,
) -> Result<TaskRecord> {
    audit::record(
        tx,
        caller,
        Deed::new("endpoint.erased", &*record.tenant_id, &record.endpoint_id),
    )?;
    tx.begin_erasing_endpoint(record)?;
    if Settings::of(record)?.kind == EndpointKind::Poll {
        news.push(News::KeysChanged);
    }
    news.push(News::LaneChanged(record.row));
    let (tenant_id, kind) = (&record.tenant_id, TaskKind::EraseEndpoint);
    Ok(tx.start_task(
        NewTask { tenant_id, kind, subject: Some(record.row), arguments: None },
        now(),
    )?)
}
