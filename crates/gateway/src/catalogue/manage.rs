//! The service that keeps the catalogue.

use std::{collections::BTreeMap, sync::Arc};

use hookgate_store::{EventTypeRecord, Tx, now};
use serde_json::value::RawValue;

use super::details::{EventType, EventTypeDetails, EventTypeInput};
use crate::{
    Caller, Config, Error, List, Order, PageQuery, Result,
    audit::{self, Deed},
    database::Database,
    input::{required, within},
    news::News,
    repeats::once,
    vault::Vault,
};

/// A page ends early once its items reach this size.
const PAGE_BYTES: usize = 4 << 20;
const READ_AT_ONCE: usize = 50;

#[derive(Default)]
pub struct EventTypeQuery {
    pub include_archived: bool,
}

#[derive(Clone)]
pub struct EventTypes {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
}

impl EventTypes {
    /// It revives an archived type of the same name.
    pub async fn create(&self, caller: Caller, mut input: EventTypeInput) -> Result<EventType> {
        let name = self.checked(required("name", input.name.clone())?, &mut input)?;
        let this = self.clone();
        let create = move |tx: &Tx, news: &mut Vec<News>| {
            once(tx, &this.vault.data_key, &caller, || match tx.event_type(&name)? {
                Some(found) if !found.archived => Err(Error::conflict(
                    "duplicate_id",
                    "name: the catalogue already has this event type",
                )),
                _ => this.save(tx, &caller, name, true, input, news),
            })
        };
        self.database.change(None, create).await
    }

    /// Creates or replaces, and says whether it created.
    pub async fn put(
        &self,
        caller: Caller,
        name: String,
        mut input: EventTypeInput,
    ) -> Result<(EventType, bool)> {
        let (name, this) = (self.checked(name, &mut input)?, self.clone());
        let put = move |tx: &Tx, news: &mut Vec<News>| {
            let is_new = tx.event_type(&name)?.is_none();
            Ok((this.save(tx, &caller, name, true, input, news)?, is_new))
        };
        self.database.change(None, put).await
    }

    /// Puts all of them or none. With `archive_others`, they become the whole catalogue.
    pub async fn put_all(
        &self,
        caller: Caller,
        inputs: Vec<EventTypeInput>,
        archive_others: bool,
        dry_run: bool,
    ) -> Result<()> {
        let name_of = |_, input: &EventTypeInput| input.name.clone().unwrap_or_default();
        let (this, inputs) = (self.clone(), self.check_all(inputs, name_of)?);
        let put =
            move |tx: &Tx, news: &mut _| this.save_all(tx, &caller, inputs, archive_others, news);
        if dry_run { Ok(()) } else { self.database.change(None, put).await }
    }

    /// Returns them by name. `place` says in an error which one it is about.
    pub(crate) fn check_all(
        &self,
        inputs: Vec<EventTypeInput>,
        place: impl Fn(usize, &EventTypeInput) -> String,
    ) -> Result<BTreeMap<String, EventTypeInput>> {
        let check = |(index, mut input): (_, EventTypeInput)| {
            let name = required("name", input.name.clone())
                .and_then(|name| self.checked(name, &mut input));
            Ok((name.map_err(|error| error.within(&place(index, &input)))?, input))
        };
        inputs.into_iter().enumerate().map(check).collect()
    }

    pub(crate) fn save_all(
        &self,
        tx: &Tx,
        caller: &Caller,
        inputs: BTreeMap<String, EventTypeInput>,
        archive_others: bool,
        news: &mut Vec<News>,
    ) -> Result<()> {
        if archive_others {
            for other in tx.event_types(None, false, false, self.config.limits.event_types)? {
                if !inputs.contains_key(&other.name) {
                    self.save(tx, caller, other.name, false, archiving(), news)?;
                }
            }
        }
        inputs
            .into_iter()
            .try_for_each(|(name, input)| self.save(tx, caller, name, true, input, news).map(drop))
    }

    pub async fn update(
        &self,
        caller: Caller,
        name: String,
        mut input: EventTypeInput,
    ) -> Result<EventType> {
        if input.name.as_ref().is_some_and(|given| given.trim() != name) {
            return Err(Error::invalid("name", "cannot be changed"));
        }
        crate::off_thread(|| input.check(&self.config.limits))?;
        let this = self.clone();
        let update = move |tx: &Tx, news: &mut Vec<News>| {
            existing(tx, &name)?;
            this.save(tx, &caller, name, false, input, news)
        };
        self.database.change(None, update).await
    }

    /// It can still be read, but is no longer listed.
    pub async fn archive(&self, caller: Caller, name: String) -> Result<()> {
        self.update(caller, name, archiving()).await.map(drop)
    }

    pub async fn erase(&self, caller: Caller, name: String) -> Result<()> {
        let erase = move |tx: &Tx, news: &mut Vec<News>| {
            news.push(News::CatalogueChanged);
            audit::record(tx, &caller, Deed::new("event_type.erased", None, &name))?;
            Ok(tx.delete_event_type(&existing(tx, &name)?.name)?)
        };
        self.database.change(None, erase).await
    }

    pub async fn get(&self, caller: Caller, name: String) -> Result<EventType> {
        let turn = caller.turn();
        let read = move |tx: &Tx| {
            visible(tx, &caller, &name)?.ok_or_else(|| Error::not_found("event type"))
        };
        self.database.browse(turn.as_deref(), read).await
    }

    /// By name, which is also the cursor.
    pub async fn list(
        &self,
        caller: Caller,
        query: EventTypeQuery,
        page: PageQuery,
    ) -> Result<List<EventType>> {
        let limit = within("limit", page.limit.unwrap_or(100), 1..=1000)?;
        let (descending, turn) = (page.order == Some(Order::Descending), caller.turn());
        let is_wanted = move |it: &EventType| {
            it.is_visible_to(&caller)
                && page.since.is_none_or(|since| since <= it.created_at)
                && page.until.is_none_or(|until| it.created_at < until)
        };
        let read = move |tx: &Tx| {
            let (mut items, mut bytes) = (Vec::<EventType>::new(), 0);
            let mut after = page.cursor.filter(|cursor| !cursor.is_empty());
            loop {
                let found = tx.event_types(
                    after.as_deref(),
                    descending,
                    query.include_archived,
                    READ_AT_ONCE,
                )?;
                after = found.last().map(|last| last.name.clone());
                if after.is_none() {
                    return Ok(List { items, next_cursor: None });
                }
                for record in found {
                    let size = record.details.len();
                    let Some(next) = Some(EventType::of(record)?).filter(&is_wanted) else {
                        continue;
                    };
                    if items.len() == limit || bytes >= PAGE_BYTES {
                        return Ok(List {
                            next_cursor: items.last().map(|last| last.name.clone()),
                            items,
                        });
                    }
                    bytes += size;
                    items.push(next);
                }
            }
        };
        self.database.browse(turn.as_deref(), read).await
    }

    /// Returns the name as it is stored.
    fn checked(&self, name: String, input: &mut EventTypeInput) -> Result<String> {
        let limits = &self.config.limits;
        let name = limits.published_type(&name).map_err(|error| error.renamed("name"))?;
        if input.name.as_ref().is_some_and(|given| given.trim() != name) {
            return Err(Error::invalid("name", "differs from the one in the path"));
        }
        crate::off_thread(|| input.check(limits)).map(|()| name)
    }

    /// With `replaces`, what `input` leaves out is reset. Nothing is written if nothing changes.
    fn save(
        &self,
        tx: &Tx,
        caller: &Caller,
        name: String,
        replaces: bool,
        mut input: EventTypeInput,
        news: &mut Vec<News>,
    ) -> Result<EventType> {
        if replaces {
            input.replace_all();
        }
        let (before, limit) = (tx.event_type(&name)?, self.config.limits.event_types);
        if before.is_none() && tx.count_event_types()? >= limit {
            let problem = format_args!("the catalogue is at its limit of {limit} event types");
            return Err(Error::invalid("name", problem).with_code("limit_exceeded"));
        }
        let (mut details, was_archived) = match &before {
            Some(before) => (serde_json::from_str(&before.details)?, before.archived),
            None => (EventTypeDetails::default(), false),
        };
        let archived = input.archived.map_or(was_archived, Option::unwrap_or_default);
        details.apply(input);
        let (details, now) = (serde_json::to_string(&details)?, now());
        let created_at = before.as_ref().map_or(now, |before| before.created_at);
        let record = EventTypeRecord { name, archived, details, created_at, updated_at: now };
        let (earlier, later) = (before.as_ref().map(EventType::fields), EventType::fields(&record));
        let deed = Deed::saved("event_type", None, &record.name, earlier, later);
        if let Some(before) = before.filter(|_| deed.changes_nothing()) {
            return EventType::of(before);
        }
        audit::record(tx, caller, deed)?;
        tx.save_event_type(&record)?;
        news.push(News::CatalogueChanged);
        EventType::of(record)
    }
}

fn archiving() -> EventTypeInput {
    EventTypeInput { archived: Some(Some(true)), ..EventTypeInput::default() }
}

fn existing(tx: &Tx, name: &str) -> Result<EventTypeRecord> {
    tx.event_type(name)?.ok_or_else(|| Error::not_found("event type"))
}

fn visible(tx: &Tx, caller: &Caller, name: &str) -> Result<Option<EventType>> {
    let found = tx.event_type(name)?.map(EventType::of).transpose()?;
    Ok(found.filter(|found| found.is_visible_to(caller)))
}

pub(crate) fn example_for(tx: &Tx, caller: &Caller, name: &str) -> Result<Option<Box<RawValue>>> {
    Ok(visible(tx, caller, name)?
        .and_then(|it| it.details.examples().first().map(|&it| it.to_owned())))
}

/// Refuses the names that the catalogue lacks, or has archived.
pub(crate) fn check_known<'a>(
    tx: &Tx,
    field: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let mut unknown = Vec::new();
    for name in names {
        if tx.event_type(name)?.is_none_or(|found| found.archived) {
            unknown.push(name.as_str());
        }
    }
    match unknown.is_empty() {
        true => Ok(()),
        false => Err(Error::invalid(
            field,
            format_args!("names event types that do not exist: {}", unknown.join(", ")),
        )),
    }
}
