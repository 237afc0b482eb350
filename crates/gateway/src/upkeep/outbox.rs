//! Turning outbox entries into messages, in the transaction that removes them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use hookgate_store::{NewMessage, Published, Queued, Tx, now};

use super::CHUNK;
use crate::{
    Gateway, Result,
    endpoint::{Routes, is_own_event},
    news::News,
};

/// A chunk ends early at this many deliveries, so that a wide fan-out cannot hold up other changes.
const CHUNK_DELIVERIES: usize = 4096;

pub(super) async fn drain(gateway: Gateway) {
    loop {
        match publish_chunk(&gateway).await {
            Ok(true) => {}
            Ok(false) => gateway.outbox_filled.notified().await,
            Err(error) => {
                gateway.complain("cannot read the outbox", &error);
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// False when there was nothing to do.
async fn publish_chunk(gateway: &Gateway) -> Result<bool> {
    if gateway.store.look_up(|tx| tx.outbox_waits_since()).await?.is_none() {
        return Ok(false);
    }
    let published = gateway.change(publish).await?;
    published
        .iter()
        .for_each(|(tenant_id, published)| gateway.count_published(tenant_id, published));
    Ok(true)
}

fn publish(gateway: &Gateway, tx: &Tx, news: &mut Vec<News>) -> Result<Vec<(Arc<str>, Published)>> {
    let mut routes_by_tenant = HashMap::new();
    let (mut taken, mut messages, mut deliveries) = (Vec::new(), Vec::new(), 0);
    for entry in tx.outbox(CHUNK)? {
        if deliveries >= CHUNK_DELIVERIES {
            break;
        }
        taken.push(entry.row);
        let (tenant_id, content): (Arc<str>, _) = (entry.tenant_id.into(), entry.content);
        if !routes_by_tenant.contains_key(&tenant_id) {
            routes_by_tenant.insert(tenant_id.clone(), current_routes(gateway, tx, &tenant_id)?);
        }
        // Without routes, its tenant has been erased.
        let Some(routes) = &routes_by_tenant[&tenant_id] else { continue };
        let targets = routes.targets(Some(&content.event_type), &content.data);
        deliveries += targets.len();
        if !(targets.is_empty() && is_own_event(&content.event_type)) {
            let idempotency_key = entry.idempotency_key;
            messages.push(NewMessage {
                tenant_id,
                matched_at: None,
                idempotency_key,
                content: content.into(),
                targets,
            });
        }
    }
    tx.remove_from_outbox(&taken)?;
    let published = tx.publish_committed(&messages, now(), &mut Queued::default())?;
    let endpoints: BTreeSet<_> = messages
        .iter()
        .flat_map(|message| &message.targets)
        .map(|target| target.endpoint)
        .collect();
    news.push(News::Queued(endpoints.into_iter().collect()));
    Ok(messages
        .into_iter()
        .zip(published)
        .filter_map(|(message, published)| Some((message.tenant_id, published?)))
        .collect())
}

fn current_routes(gateway: &Gateway, tx: &Tx, tenant_id: &Arc<str>) -> Result<Option<Arc<Routes>>> {
    let Some(tenant) = tx.tenant(tenant_id)? else { return Ok(None) };
    let is_current = |routes: &Routes| routes.version == tenant.version;
    gateway.routes.get_in(tx, tenant_id.clone(), is_current, |tx, id| Routes::load(tx, id, None))
}
