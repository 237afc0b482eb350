//! Listing deliveries, by whichever way reaches the fewest rows.

use std::ops::RangeInclusive;

use crate::{
    Delivery, Id, LabelFilter, Listing, Page, Result, Status, Tx,
    sql::{Row, Scan, Select},
};

/// Up to this many deliveries and endpoints, reading a tenant's whole backlog beats looking for it in everyone's.
const SHORT_BACKLOG: usize = 5000;
const IS_QUEUED: &str = "EXISTS (SELECT 1 FROM queue WHERE delivery = t.id)";
const IS_TRIED: &str = "EXISTS (SELECT 1 FROM attempts WHERE delivery = t.id)";
/// It is 0 for an attempt that got no reply, and NULL if there was no attempt.
const LAST_HTTP_STATUS: &str =
    "(SELECT coalesce(http_status, 0) FROM attempts WHERE delivery = t.id
    ORDER BY round DESC, number DESC LIMIT 1)";

#[derive(Debug, Default, Clone)]
pub struct DeliveryFilter {
    pub tenant_id: Option<String>,
    pub status: Option<Status>,
    pub endpoint_id: Option<String>,
    /// The endpoint's row.
    pub endpoint: Option<i64>,
    pub message: Option<Id>,
    pub event: Option<i64>,
    pub labels: LabelFilter,
    /// Whether it has had an attempt.
    pub is_tried: Option<bool>,
    /// Of its last attempt, where 0 stands for no reply.
    pub http_status: Option<RangeInclusive<i64>>,
    /// Leaves out forwarding endpoints, with all that went to them.
    pub without_forwarding: bool,
}

#[derive(Debug, Default)]
pub struct DeliveryCounts {
    pub succeeded: i64,
    /// Pending, and not tried yet.
    pub waiting: i64,
    /// Pending after a failure.
    pub retrying: i64,
    pub dead: i64,
    pub cancelled: i64,
}

impl Tx<'_> {
    pub fn list_deliveries(
        &self,
        filter: &DeliveryFilter,
        page: Page,
    ) -> Result<Listing<Delivery>> {
        self.delivery_rows(filter, page)?.fetch(|rows| self.deliveries(rows))
    }

    /// Adds the deliveries with these rows to `counts`.
    pub fn count_deliveries(&self, rows: &[i64], counts: &mut DeliveryCounts) -> Result<()> {
        let sql = "SELECT coalesce((SELECT CASE WHEN tries > 0 THEN 'retrying' ELSE 'waiting' END
                                    FROM queue WHERE delivery = t.id), ended_as, 'succeeded'), count(*)
                   FROM deliveries t WHERE id = ANY(?1) GROUP BY 1";
        let add = |row: &mut Row| {
            let count = match &*row.take::<String>()? {
                "succeeded" => &mut counts.succeeded,
                "waiting" => &mut counts.waiting,
                "retrying" => &mut counts.retrying,
                "dead" => &mut counts.dead,
                _ => &mut counts.cancelled,
            };
            row.take().map(|more: i64| *count += more)
        };
        self.all(sql, &params![rows], add).map(drop)
    }

    /// Success is not written down, so that the usual delivery costs no update and no index entry.
    /// Like the last attempt's status, it can only be found by looking at each delivery.
    fn unindexed<'a>(&self, filter: &'a DeliveryFilter) -> Select<'a> {
        let has_succeeded = format!("t.ended_as IS NULL AND NOT {IS_QUEUED}");
        let (lowest, highest) = filter.http_status.clone().map(RangeInclusive::into_inner).unzip();
        (filter.labels.unindexed(self, Select::from("deliveries"), "t.message"))
            .when(filter.status == Some(Status::Succeeded), &has_succeeded)
            .filter(&format!("{IS_TRIED} = ?"), filter.is_tried)
            .filter(&format!("{LAST_HTTP_STATUS} >= ?"), lowest)
            .filter(&format!("{LAST_HTTP_STATUS} <= ?"), highest)
    }

    pub fn delivery_rows(&self, filter: &DeliveryFilter, page: Page) -> Result<Listing<i64>> {
        let DeliveryFilter { tenant_id, endpoint_id, .. } = filter;
        let event_type = filter.labels.only_type();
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
            .filter("t.endpoint = ?", filter.endpoint)
            .filter("t.event_type = ?", event_type)
            .when(filter.without_forwarding, "t.event IS NULL")
            .sifted_page(self, self.unindexed(filter), page)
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
