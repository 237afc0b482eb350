//! Erasing, or only counting, the tenant's messages and events that contain a text. `done` counts them.

use hookgate_store::{EventFilter, Listing, MessageFilter, Origin, Page, TaskKind, Tx};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::{Error, Inbound, Result, news::News, search::Search};

/// The text says who is being erased, so it is sealed even for as long as the task runs.
#[derive(Serialize, Deserialize)]
pub(crate) struct SealedText {
    sealed_text: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    /// Refused requests are not counted. They go first, so that no recovery makes events of them later.
    Held {
        source: i64,
        after: i64,
    },
    /// Each is after this row.
    Messages(Option<i64>),
    Events(Option<i64>),
}

impl SealedText {
    pub fn new(tx: &Tx, tenant_id: &str, text: &str) -> Result<Self> {
        let sealed = tx.payload_key()?.seal(tenant_id.as_bytes(), text.as_bytes());
        Ok(Self { sealed_text: hex::encode(sealed) })
    }

    fn search(&self, tx: &Tx, tenant_id: &str) -> Result<Search> {
        let sealed = hex::decode(&self.sealed_text).map_err(Error::internal)?;
        let text = tx.payload_key()?.open(tenant_id.as_bytes(), sealed);
        let text = text.and_then(|text| String::from_utf8(text).ok());
        Search::for_text(text)?.ok_or_else(|| Error::internal("a task has lost its text"))
    }
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    use Cursor::*;
    let (tx, tenant_id) = (step.tx, Some(step.task.tenant_id.clone()));
    let search = step.arguments::<SealedText>()?.search(tx, &step.task.tenant_id)?;
    // Newest first, so that the walk ends however fast the tenant publishes.
    let page = |after| Page { descending: true, ..step.page(after) };
    match cursor {
        // What was accepted before the request may still be in the outbox.
        Start if tx.outbox_has_older(&step.task.tenant_id, step.task.created_at)? => {
            Ok(Some(Start))
        }
        Start if step.task.kind == TaskKind::CountMatching => step.wait_for_intake(Messages(None)),
        Start => step.wait_for_intake(Held { source: 0, after: 0 }),
        Held { source, after } => erase_held(step, &search, source, after).map(Some),
        Messages(after) => {
            let page = page(after);
            let Listing { items, next } =
                tx.list_messages(&MessageFilter { tenant_id, ..Default::default() }, page)?;
            let found = items.iter().filter(|it| search.is_in_message(it));
            let items = found.map(|it| Origin::Message(it.id.row)).collect();
            Ok(Some(take(step, Listing { items, next }, page)?.map_or(Events(None), Messages)))
        }
        Events(after) => {
            let page = page(after);
            let Listing { items, next } =
                tx.list_events(&EventFilter { tenant_id, ..Default::default() }, page)?;
            let found = items.iter().filter(|it| search.is_in_event(it));
            let items = found.map(|it| Origin::Event(it.id)).collect();
            Ok(take(step, Listing { items, next }, page)?.map(Events))
        }
    }
}

fn erase_held(step: &Step, search: &Search, from: i64, after: i64) -> Result<Cursor> {
    let (tx, key) = (step.tx, step.tx.payload_key()?);
    let Some(source) = tx.next_holding_source(&step.task.tenant_id, from)? else {
        return Ok(Cursor::Messages(None));
    };
    let mut held = tx.held_requests(source, if source == from { after } else { 0 }, step.rows)?;
    // What comes later is left alone, or a flood could keep this going for ever.
    held.retain(|(_, it)| it.arrived_at <= step.task.created_at);
    let is_match = |it| Inbound::of_held(key, it, "").is_some_and(|it| search.is_in_request(&it));
    tx.drop_held_requests(&Vec::from_iter(
        held.iter().filter(|(_, it)| is_match(it)).map(|(id, _)| *id),
    ))?;
    Ok(match held.last() {
        Some(&(after, _)) => Cursor::Held { source, after },
        None => Cursor::Held { source: source + 1, after: 0 },
    })
}

/// Returns the next page's `after`, unless the walk is over.
fn take(step: &mut Step, found: Listing<Origin>, page: Page) -> Result<Option<Option<i64>>> {
    let Listing { items, next } = found;
    let matches = items.len();
    if step.task.kind == TaskKind::CountMatching {
        step.done = matches;
    } else {
        let (erased, endpoints) = step.tx.erase_some(items, page, next.is_none())?;
        step.news.extend(endpoints.into_iter().map(News::LaneChanged));
        step.done = erased;
    }
    // What one step could not erase is found again by the next.
    Ok(if step.done < matches { Some(page.after) } else { next.map(Some) })
}
