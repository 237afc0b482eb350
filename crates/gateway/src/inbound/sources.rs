//! The service that makes, changes and lists sources, and shows what they refused.

use std::{sync::Arc, time::Duration};

use hookgate_store::{
    EndpointFilter, NewTask, RejectionRecord, SourceFilter, SourceRecord, TaskKind, Tx, now,
};

use super::{Opened, Source, SourceInput};
use crate::{
    Caller, Config, List, PageQuery, Result, Task, Tasks, Time,
    audit::{self, Deed},
    database::Database,
    endpoint::{self, Rotation},
    input::{required, search_term, trimmed},
    journal::Journal,
    list::for_each,
    news::News,
    refused::Refused,
    repeats::once,
    tenants,
    vault::Vault,
};

const CATCH_UP_PATIENCE: Duration = Duration::from_millis(500);

pub struct SourceQuery {
    pub active: Option<bool>,
    pub slug: Option<String>,
    pub q: Option<String>,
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
    pub(crate) tasks: Tasks,
}

impl Sources {
    pub async fn create(&self, caller: Caller, input: SourceInput) -> Result<Source> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let (this, source) = (self.clone(), self.draft(&tenant_id, input)?);
        self.database
            .change(Some(&tenant_id), move |tx, news| {
                once(tx, &this.vault.data_key, &caller, || {
                    tenants::existing(tx, &source.record.tenant_id)?;
                    this.insert(tx, &caller, source, news)
                })
            })
            .await
    }

    pub async fn update(&self, caller: Caller, id: i64, input: SourceInput) -> Result<Source> {
        self.catch_up(&caller, id).await?;
        let (this, turn) = (self.clone(), caller.turn());
        let edit = move |tx: &Tx, news: &mut _| {
            this.edit(tx, &caller, find(tx, &caller, id)?, input, news)
        };
        self.database.change(turn.as_deref(), edit).await
    }

    /// The source and its forwarding endpoints are gone for callers at once, and the task erases their history.
    pub async fn erase(&self, caller: Caller, id: i64) -> Result<Task> {
        let turn = caller.turn();
        let begin = move |tx: &Tx, news: &mut Vec<News>| {
            let source = find(tx, &caller, id)?;
            let tenant_id = &*source.tenant_id;
            let filter = EndpointFilter {
                tenant_id: Some(tenant_id.into()),
                source: Some(id),
                ..Default::default()
            };
            for_each(
                |page| Ok(tx.list_endpoints(&filter, page)?),
                |record| endpoint::begin_erasing(tx, &caller, &record, news).map(drop),
            )?;
            tx.begin_erasing_source(&source)?;
            news.push(News::SourceChanged(id));
            audit::record(tx, &caller, Deed::new("source.erased", tenant_id, id))?;
            let kind = TaskKind::EraseSource;
            Ok(tx.start_task(
                NewTask { tenant_id, kind, subject: Some(id), arguments: None },
                now(),
            )?)
        };
        Ok(self.tasks.started(self.database.change_to_free_room(turn.as_deref(), begin).await?))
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
                    this.write(tx, &mut source, news)?;
                    let deed = Deed::new("source.secret_rotated", &*source.record.tenant_id, id);
                    audit::record(tx, &caller, deed.with(rotation.fields()))?;
                    this.show(tx, source)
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
        SourceQuery { active, slug, q }: SourceQuery,
        page: PageQuery,
    ) -> Result<List<Source>> {
        let filter = SourceFilter {
            tenant_id: caller.reach()?,
            active,
            slug: trimmed(slug),
            search: search_term(q),
        };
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

    pub(super) fn show(&self, tx: &Tx, source: Opened) -> Result<Source> {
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

pub(crate) fn find(tx: &Tx, caller: &Caller, id: i64) -> Result<SourceRecord> {
    caller.pick("source", tx.source(id)?, |source| (&source.tenant_id, true))
}
