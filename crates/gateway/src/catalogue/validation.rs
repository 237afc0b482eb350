//! Checking published messages against the catalogue.
//!
//! A node keeps the whole catalogue in memory, so an unknown type costs no read either. It compiles
//! a schema when a message first needs it, and keeps that until the catalogue changes.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use hookgate_store::{Content, Tx};
use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::{details::EventType, schema};
use crate::{
    Error, Result,
    cache::{Cache, FRESH_FOR},
    database::Database,
    metrics::Metrics,
    news::News,
    words::words,
};

/// Parsing and checking a larger payload would be felt by the thread's other requests.
const CHECKED_INLINE_BYTES: usize = 16 << 10;

words! {
    pub enum ValidateMessages { Off = "off", Warn = "warn", Reject = "reject" }
}

pub(crate) struct Validation {
    database: Database,
    mode: ValidateMessages,
    metrics: Arc<Metrics>,
    cache: Arc<Cache<(), Arc<Catalogue>>>,
    last_read: Arc<Mutex<Option<Arc<Catalogue>>>>,
}

struct Catalogue {
    version: Vec<u8>,
    /// Archived types are left out.
    types: HashMap<String, Option<Schema>>,
}

struct Schema {
    text: Box<RawValue>,
    compiled: OnceLock<Result<Validator, String>>,
}

impl Validation {
    pub fn new(database: &Database, mode: ValidateMessages, metrics: Arc<Metrics>) -> Arc<Self> {
        let cache = Cache::new(FRESH_FOR);
        let cached = cache.clone();
        database.announcer.subscribe(move |news| {
            if *news == News::CatalogueChanged {
                cached.forget(|(), _| true);
            }
        });
        Arc::new(Self {
            database: database.clone(),
            mode,
            metrics,
            cache,
            last_read: Arc::default(),
        })
    }

    /// How the message does not fit the catalogue, if messages are checked at all.
    pub async fn fault_of(&self, content: &Content) -> Result<Option<Error>> {
        if self.mode == ValidateMessages::Off {
            return Ok(None);
        }
        let last_read = self.last_read.clone();
        let load = move |tx: &Tx, _: &()| read(tx, &last_read).map(Some);
        let catalogue = self.cache.get(&self.database.store, &(), |_| true, load).await?;
        let fault = match catalogue.as_ref().and_then(|it| it.types.get(&content.event_type)) {
            Some(None) => None,
            Some(Some(schema)) => schema.fault_of(&content.data)?,
            None => {
                let problem = format_args!("{} is not in the catalogue", content.event_type);
                Some(Error::invalid("event_type", problem).with_code("unknown_event_type"))
            }
        };
        Ok(fault
            .inspect(|fault| self.metrics.invalid_messages.with_label_values(&[fault.code]).inc()))
    }
}

impl Schema {
    fn fault_of(&self, data: &[u8]) -> Result<Option<Error>> {
        let check = || {
            let validator = self.compiled.get_or_init(|| schema::compile(&self.text));
            let fault = schema::first_fault(validator.as_ref().map_err(Error::internal)?, data);
            Ok(fault.map(|(place, problem)| {
                Error::invalid(place, problem).with_code("schema_violation")
            }))
        };
        let is_quick = data.len() <= CHECKED_INLINE_BYTES && self.compiled.get().is_some();
        if is_quick { check() } else { crate::off_thread(check) }
    }
}

fn read(tx: &Tx, last_read: &Mutex<Option<Arc<Catalogue>>>) -> Result<Arc<Catalogue>> {
    let version = tx.catalogue_version()?;
    if let Some(unchanged) = last_read.lock().clone().filter(|it| it.version == version) {
        return Ok(unchanged);
    }
    let mut types = HashMap::new();
    for record in tx.event_types(None, false, false, i32::MAX as usize)? {
        let EventType { name, details, .. } = EventType::of(record)?;
        let schema = details
            .schema()
            .map(|text| Schema { text: text.to_owned(), compiled: OnceLock::new() });
        types.insert(name, schema);
    }
    Ok(last_read.lock().insert(Catalogue { version, types }.into()).clone())
}
