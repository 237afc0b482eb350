//! The service that takes in records from another system, or from an export.
//!
//! An import comes as many small batches. Each record is taken or refused by itself, and one that
//! is already there is left as it is, so any batch can be sent again. Nothing is ever delivered.

mod dead_letters;
mod endpoints;
mod events;
mod sources;

use std::sync::Arc;

pub use dead_letters::OldLetter;
pub use endpoints::OldEndpoint;
pub use events::OldEvent;
use hookgate_store::{Taken, Tx};
pub use sources::OldSource;

use crate::{
    access::Caller,
    audit::{self, Deed, Fields},
    config::Config,
    database::Database,
    endpoint::Endpoints,
    error::{Error, ErrorKind, Result},
    inbound::Sources,
    news::News,
    vault::Vault,
};

/// All tenants wait while a batch is written. Events are written together, and the others one by one.
const EVENTS_IN_A_BATCH: usize = 1000;
const OTHERS_IN_A_BATCH: usize = 100;

pub struct Import<T> {
    /// One that could not be read is refused with its error.
    pub records: Vec<Result<T>>,
    /// Only says what would be done.
    pub dry_run: bool,
}

#[derive(Default)]
pub struct ImportReport {
    pub imported: usize,
    /// Those of the imported events that could not keep their ids.
    pub renumbered: usize,
    pub already_there: usize,
    /// Each with its place in the batch.
    pub refused: Vec<(usize, Error)>,
}

#[derive(Clone)]
pub struct Imports {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) endpoints: Endpoints,
    pub(crate) sources: Sources,
}

impl Imports {
    /// A dry run is a read, so it cannot change anything.
    async fn run(
        &self,
        tenant_id: Option<&str>,
        dry_run: bool,
        work: impl FnOnce(&Tx, &mut Vec<News>) -> Result<ImportReport> + Send + 'static,
    ) -> Result<ImportReport> {
        let mut report = match dry_run {
            true => self.database.browse(tenant_id, |tx| work(tx, &mut Vec::new())).await?,
            false => self.database.change(tenant_id, work).await?,
        };
        report.refused.sort_by_key(|(index, _)| *index);
        Ok(report)
    }
}

impl<T> Import<T> {
    fn check_size(&self, field: &str, limit: usize) -> Result<()> {
        if self.records.len() > limit {
            let problem = format_args!("has {}, over the limit of {limit}", self.records.len());
            return Err(Error::invalid(field, problem).with_code("limit_exceeded"));
        }
        Ok(())
    }
}

impl ImportReport {
    /// For records that are too many for an audit entry each.
    fn recorded(self, tx: &Tx, caller: &Caller, what: &str, dry_run: bool) -> Result<Self> {
        if self.imported > 0 && !dry_run {
            let (tenant_id, count) =
                (caller.turn(), Fields::default().with("imported", self.imported));
            audit::record(
                tx,
                caller,
                Deed::new("import.applied", tenant_id.as_deref(), what).with(count),
            )?;
        }
        Ok(self)
    }
    fn count(&mut self, taken: Taken) {
        self.imported += usize::from(taken != Taken::AlreadyThere);
        self.renumbered += usize::from(taken == Taken::Renumbered);
        self.already_there += usize::from(taken == Taken::AlreadyThere);
    }

    /// Notes a record's own fault, and gives `None` for it. The store's failure ends the batch.
    fn sift<T>(&mut self, index: usize, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if !matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Internal) => {
                self.refused.push((index, error));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
