//! Importing a source's past events. Each is then known as a `generic` source knows a copy.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use hookgate_providers::MAX_LABEL_BYTES;
use hookgate_store::{self as store, Packed, PayloadKey, Tx, now};

use super::{EVENTS_IN_A_BATCH, Import, ImportReport, Imports};
use crate::{
    access::Caller,
    audit::{self, Deed, Fields},
    error::{Error, Result},
    inbound::{HIGHEST_CHOSEN_ID, ImportedAs, StoredHeaders},
    input::{at_most, within},
    tenants,
    threads::work_on,
    time::Time,
    vault::event_digest,
};

pub struct OldEvent {
    pub id: Option<i64>,
    pub source_id: i64,
    pub event_id: String,
    pub event_type: Option<String>,
    pub received_at: Option<Time>,
    /// Without one, only what deduplication needs is kept.
    pub payload: Option<Bytes>,
}

impl Imports {
    /// Sets the unused ids up to `last` aside, so that these sources' old events can keep theirs.
    pub async fn reserve_event_ids(
        &self,
        caller: Caller,
        source_ids: Vec<i64>,
        last: i64,
    ) -> Result<()> {
        within("last", last, 1..=HIGHEST_CHOSEN_ID)?;
        let reserve = move |tx: &Tx, _: &mut _| {
            let fields = Fields::default().with("source_ids", &source_ids).with("last", last);
            audit::record(
                tx,
                &caller,
                Deed::new("import.ids_reserved", None, "events").with(fields),
            )?;
            Ok(tx.reserve_event_ids(&source_ids, last, now())?)
        };
        self.database.change(None, reserve).await
    }

    pub async fn events(&self, caller: Caller, import: Import<OldEvent>) -> Result<ImportReport> {
        import.check_size("events", EVENTS_IN_A_BATCH)?;
        let (tenant_id, Import { records, dry_run }) = (caller.tenant(None)?, import);
        let bytes = records.iter().flatten().flat_map(|event| &event.payload).map(Bytes::len).sum();
        let key = &self.vault.data_key.payloads;
        let checked = work_on(bytes, || {
            Vec::from_iter(records.into_iter().map(|it| check(key, &tenant_id, it?)))
        });
        self.run(Some(&tenant_id.clone()), dry_run, move |tx, _| {
            tenants::existing(tx, &tenant_id)?;
            let ids = Vec::from_iter(checked.iter().flatten().map(|event| event.source));
            let owners: HashMap<_, _> =
                tx.sources(&ids)?.into_iter().map(|source| (source.id, source.tenant_id)).collect();
            // A dry run has not made the sources that the real one will have made by now.
            let has_source = |event: &store::OldEvent| {
                owners.get(&event.source).map_or(dry_run, |owner| **owner == *tenant_id)
            };
            let (mut report, mut events) = (ImportReport::default(), Vec::new());
            for (index, event) in checked.into_iter().enumerate() {
                let no_source = || Error::not_found("source").within("source_id");
                let event = event.and_then(|it| Some(it).filter(has_source).ok_or_else(no_source));
                events.extend(report.sift(index, event)?);
            }
            let taken = match dry_run {
                true => tx.preview_events(&events)?,
                false => tx.import_events(&tenant_id, &headers(), &events, now())?,
            };
            taken.into_iter().for_each(|taken| report.count(taken));
            report.recorded(tx, &caller, "events", dry_run)
        })
        .await
    }
}

fn check(key: &PayloadKey, tenant_id: &str, event: OldEvent) -> Result<store::OldEvent> {
    if event.event_id.trim().is_empty() {
        return Err(Error::invalid("event_id", "must not be blank"));
    }
    check_label("event_id", &event.event_id)?;
    event.event_type.iter().try_for_each(|label| check_label("event_type", label))?;
    if event.payload.is_some() && event.received_at.is_none() {
        return Err(Error::invalid("received_at", "is required with a payload"));
    }
    Ok(store::OldEvent {
        id: event.id.filter(|id| (1..=HIGHEST_CHOSEN_ID).contains(id)),
        source: event.source_id,
        dedup_key: event_digest(&event.event_id),
        event_id: event.event_id,
        event_type: event.event_type,
        received_at: event.received_at.map_or(0, |time| time.0),
        body: event.payload.map(|payload| (payload.clone(), Packed::new(key, tenant_id, &payload))),
    })
}

pub(super) fn check_label(field: &str, label: &str) -> Result<()> {
    if label.contains('\0') {
        return Err(Error::invalid(field, "must not contain NUL"));
    }
    at_most(field, label, MAX_LABEL_BYTES)
}

fn headers() -> Arc<str> {
    let forwarded = vec![("content-type".into(), "application/json".into())];
    StoredHeaders { forwarded, imported: Some(ImportedAs::Event), ..Default::default() }.encode()
}
