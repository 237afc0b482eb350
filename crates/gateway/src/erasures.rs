//! The service that erases everything that mentions one person.

use std::sync::Arc;

use hookgate_store::{TaskKind, Tx};

use crate::{
    Caller, Result, Task, Tasks,
    audit::{self, Deed, Fields},
    database::Database,
    repeats::once,
    search::Search,
    tasks::SealedText,
    tenants,
    vault::Vault,
};

#[derive(Clone)]
pub struct Erasures {
    pub(crate) database: Database,
    pub(crate) vault: Arc<Vault>,
    pub(crate) tasks: Tasks,
}

impl Erasures {
    /// The task erases the tenant's messages and events that contain the text, or only counts them.
    pub async fn start(&self, caller: Caller, containing: String, dry_run: bool) -> Result<Task> {
        Search::for_text(Some(containing.clone()))?;
        let (this, tenant_id) = (self.clone(), caller.tenant(None)?);
        let turn = tenant_id.clone();
        let start = move |tx: &Tx, _: &mut _| {
            once(tx, &this.vault.data_key, &caller, || {
                tenants::existing(tx, &tenant_id)?;
                let kind = if dry_run { TaskKind::CountMatching } else { TaskKind::EraseMatching };
                let wanted = SealedText::new(tx, &tenant_id, &containing)?;
                let task = this.tasks.show(this.tasks.store(tx, &tenant_id, kind, wanted)?);
                if !dry_run {
                    let deed = Deed::new("erasure.started", &*tenant_id, &task.id);
                    audit::record(
                        tx,
                        &caller,
                        deed.with(Fields::default().secret("containing", true)),
                    )?;
                }
                Ok(task)
            })
        };
        self.database.change_to_free_room(Some(&turn), start).await.inspect(|_| self.tasks.wake())
    }
}
