//! The service that shows deliveries together with their messages or endpoints, and counts them.

use std::{collections::HashMap, sync::Arc};

use hookgate_store::{self as store, DeliveryCounts, Listed, Listing, Origin, Page, Tx};

use super::{Delivery, DeliveryQuery, Message, messages, show_deliveries};
use crate::{Caller, Config, Endpoint, List, PageQuery, Result, database::Database, vault::Vault};

/// A page ends early once its payloads reach this size.
pub(super) const PAGE_BYTES: usize = 4 << 20;
/// In one read, so that a long count lets other readers have their turns.
const COUNTED_AT_ONCE: usize = 5000;

#[derive(Clone)]
pub struct Log {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
}

impl Log {
    pub async fn with_messages(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        page: PageQuery,
    ) -> Result<List<(Delivery, Message)>> {
        let query = DeliveryQuery { only_messages: true, ..query };
        let ids = self.vault.ids.clone();
        self.joined(caller, query, page, move |tx, found| {
            let origins = Vec::from_iter(found.items.iter().map(|delivery| delivery.origin));
            let fitting = tx.count_within_bytes(&origins, PAGE_BYTES)?;
            if fitting < origins.len() {
                found.items.truncate(fitting);
                found.next = found.items.last().map(|last| last.id.row);
            }
            messages_of(tx, &ids, &origins[..fitting])
        })
        .await
    }

    pub async fn with_endpoints(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        page: PageQuery,
    ) -> Result<List<(Delivery, Endpoint)>> {
        let (this, viewer) = (self.clone(), caller.clone());
        self.joined(caller, query, page, move |tx, found| {
            let show = |delivery: &store::Delivery| {
                let record =
                    tx.endpoints(&[delivery.endpoint])?.pop().filter(|it| !it.is_being_erased);
                record
                    .map(|it| Endpoint::show(tx, &this.config, &this.vault, &viewer, it))
                    .transpose()
            };
            found.items.iter().map(show).collect()
        })
        .await
    }

    pub async fn count(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        period: PageQuery,
    ) -> Result<DeliveryCounts> {
        let filter = query.filter(&self.vault.ids, &caller)?;
        let (mut page, mut counts) =
            (Page { limit: COUNTED_AT_ONCE, ..period.page()? }, DeliveryCounts::default());
        loop {
            let filter = filter.clone();
            let count = move |tx: &Tx| {
                let found = tx.delivery_rows(&filter, page)?;
                tx.count_deliveries(&found.items, &mut counts)?;
                Ok((counts, found.next))
            };
            (counts, page.after) = self.database.browse(caller.turn().as_deref(), count).await?;
            if page.after.is_none() {
                return Ok(counts);
            }
        }
    }

    /// `join` gives each delivery's partner, or `None` to leave the delivery out.
    async fn joined<T: Send + 'static>(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        page: PageQuery,
        join: impl FnOnce(&Tx, &mut Listing<store::Delivery>) -> Result<Vec<Option<T>>> + Send + 'static,
    ) -> Result<List<(Delivery, T)>> {
        let ids = self.vault.ids.clone();
        let (filter, page) = (query.filter(&ids, &caller)?, page.deciphered(&ids)?);
        let read = move |tx: &Tx, page| {
            let mut found = tx.list_deliveries(&filter, page)?;
            let partners = join(tx, &mut found)?;
            let pairs = show_deliveries(tx, &ids, found.items)?.into_iter().zip(partners);
            let pairs = pairs.filter_map(|(delivery, partner)| Some((delivery, partner?)));
            Ok(List::enciphered(&ids, pairs.collect(), found.next))
        };
        self.database.list(caller.turn().as_deref(), Listed::Deliveries, page, read).await
    }
}

/// For each origin, in their order.
pub(super) fn messages_of(
    tx: &Tx,
    ids: &store::IdKey,
    origins: &[Origin],
) -> Result<Vec<Option<Message>>> {
    let stored =
        tx.messages(&Vec::from_iter(origins.iter().filter_map(|origin| origin.message())))?;
    let by_row: HashMap<_, _> =
        stored.into_iter().map(|message| (message.id.row, message)).collect();
    let show =
        |origin: &Origin| by_row.get(&origin.message()?).map(|it| messages::show(ids, it.clone()));
    Ok(origins.iter().map(show).collect())
}
