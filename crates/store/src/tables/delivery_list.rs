//! Listing deliveries, by whichever way reaches the fewest rows.

use crate::{
    Delivery, Id, Listing, Page, Result, Status, Tx,
    sql::{Scan, Select},
};

/// Up to this many deliveries and endpoints, reading a tenant's whole backlog beats looking for it in everyone's.
const SHORT_BACKLOG: usize = 5000;
/// How many deliveries one page looks at in search of those that succeeded.
const MOST_EXAMINED: usize = 10_000;
const IS_QUEUED: &str = "EXISTS (SELECT 1 FROM queue WHERE delivery = t.id)";

#[derive(Debug, Default)]
pub struct DeliveryFilter {
    pub tenant_id: Option<String>,
    pub status: Option<Status>,
    pub endpoint_id: Option<String>,
    pub message: Option<Id>,
    pub event: Option<i64>,
    pub event_type: Option<String>,
    /// Leaves out forwarding endpoints, with all that went to them.
    pub without_forwarding: bool,
}

impl Tx<'_> {
    pub fn list_deliveries(
        &self,
        filter: &DeliveryFilter,
        page: Page,
    ) -> Result<Listing<Delivery>> {
        let rows = match filter.status {
            Some(Status::Succeeded) => self.succeeded_rows(filter, page)?,
            _ => self.candidate_rows(filter, page)?,
        };
        rows.fetch(|rows| self.deliveries(rows))
    }

    /// Success is not written down, so that the usual delivery costs no update and no index entry.
    /// It can only be found by looking at each delivery. A page therefore looks at a bounded
    /// number of them, and may be short or empty although another page follows.
    fn succeeded_rows(&self, filter: &DeliveryFilter, page: Page) -> Result<Listing<i64>> {
        let sql = format!(
            "SELECT t.id FROM deliveries t WHERE t.id = ANY(?1) AND t.ended_as IS NULL AND NOT {IS_QUEUED}"
        );
        let (mut items, mut examined) = (Vec::new(), 0);
        // One more than the page holds shows whether another follows.
        let mut step = Page { limit: page.limit + 1, ..page };
        loop {
            let candidates = self.candidate_rows(filter, step)?;
            let mut found = self.numbers(&sql, &params![&candidates.items])?;
            found.sort_unstable_by_key(|row| if page.descending { -row } else { *row });
            items.extend(found);
            examined += candidates.items.len();
            if items.len() > page.limit {
                items.truncate(page.limit);
                return Ok(Listing { next: items.last().copied(), items });
            }
            if candidates.next.is_none() || examined >= MOST_EXAMINED {
                return Ok(Listing { items, next: candidates.next });
            }
            let limit = (step.limit * 4).min(MOST_EXAMINED - examined);
            step = Page { limit, after: candidates.next, ..page };
        }
    }

    /// Applies the whole filter, except a status of `Succeeded`.
    fn candidate_rows(&self, filter: &DeliveryFilter, page: Page) -> Result<Listing<i64>> {
        let DeliveryFilter { tenant_id, endpoint_id, event_type, .. } = filter;
        let backlog = self.short_backlog(filter)?;
        let few = filter.message.is_some() || filter.event.is_some() || backlog.is_some();
        let narrowed = tenant_id.is_some() || endpoint_id.is_some() || event_type.is_some();
        let scan = match filter.status {
            _ if few => Scan::Plain,
            Some(Status::Pending) => Scan::Queued,
            None | Some(Status::Succeeded) if narrowed => Scan::Bucketed,
            _ => Scan::Plain,
        };
        let status = match filter.status {
            Some(Status::Pending) if few => IS_QUEUED,
            Some(Status::Dead) => "t.ended_as = 'dead'",
            Some(Status::Cancelled) => "t.ended_as = 'cancelled'",
            _ => "",
        };
        let select = Select::from("deliveries").scan(scan).when(!status.is_empty(), status);
        self.for_endpoint(select, tenant_id.as_deref(), endpoint_id.as_deref())?
            .filter("t.id = ANY(?)", backlog.as_ref())
            .filter("t.message = ?", filter.message.map(|id| id.row))
            .filter("t.salt = ?", filter.message.map(|id| id.salt))
            .filter("t.event = ?", filter.event)
            .filter("t.event_type = ?", event_type)
            .when(filter.without_forwarding, "t.event IS NULL")
            .page(self, page)
    }

    /// For a list of what is pending for a tenant or its endpoint: all of that, unless it is a lot.
    fn short_backlog(&self, filter: &DeliveryFilter) -> Result<Option<Vec<i64>>> {
        let (Some(Status::Pending), Some(tenant_id)) = (filter.status, &filter.tenant_id) else {
            return Ok(None);
        };
        let endpoints = match &filter.endpoint_id {
            Some(id) => Vec::from_iter(self.endpoint(tenant_id, id)?.map(|endpoint| endpoint.row)),
            None => self.numbers(
                "SELECT id FROM endpoints WHERE tenant_id = ?1 LIMIT ?2",
                &params![tenant_id, SHORT_BACKLOG],
            )?,
        };
        if endpoints.len() == SHORT_BACKLOG {
            return Ok(None);
        }
        let rows = self.numbers(
            "SELECT delivery FROM queue WHERE held IN (FALSE, TRUE) AND endpoint = ANY(?1) LIMIT ?2",
            &params![&endpoints, SHORT_BACKLOG],
        )?;
        Ok((rows.len() < SHORT_BACKLOG).then_some(rows))
    }

    /// Narrows a table that has `tenant_id` and `endpoint` columns.
    pub(crate) fn for_endpoint<'a>(
        &self,
        select: Select<'a>,
        tenant_id: Option<&'a str>,
        endpoint_id: Option<&'a str>,
    ) -> Result<Select<'a>> {
        let select = select.filter("t.tenant_id = ?", tenant_id);
        let (Some(tenant_id), Some(endpoint_id)) = (tenant_id, endpoint_id) else {
            return Ok(select.filter(
                "(t.tenant_id, t.endpoint) IN (SELECT tenant_id, id FROM endpoints WHERE endpoint_id = ?)",
                endpoint_id,
            ));
        };
        let row = self.endpoint(tenant_id, endpoint_id)?.map_or(0, |endpoint| endpoint.row);
        Ok(select.filter("t.endpoint = ?", row))
    }
}
