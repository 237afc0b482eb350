//! Erasing an endpoint with its deliveries. The messages and events themselves stay.

use crate::{
    DeliveryFilter, EndpointRecord, Page, Removed, Result, Tx,
    sql::{Lock, Runs},
};

impl Tx<'_> {
    /// Hides the endpoint and frees its names at once. No id can start with a space.
    pub fn begin_erasing_endpoint(&self, endpoint: &EndpointRecord) -> Result<()> {
        let sql = "UPDATE endpoints SET erasing = TRUE, active = FALSE, disabled_reason = NULL, failures = 0,
                       endpoint_id = ?2, lasting_id = ?2, uid = NULL, search_text = '' WHERE id = ?1";
        self.execute(sql, &params![endpoint.row, &format!(" erased {}", endpoint.row)])?;
        self.execute("DELETE FROM keys WHERE endpoint = ?1", &params![endpoint.row])?;
        self.forget_first_results(&endpoint.tenant_id, &endpoint.endpoint_id)?;
        self.outdate_routes(&endpoint.tenant_id)
    }

    /// Removes a page of its deliveries, with their attempts and dead letters.
    pub fn erase_deliveries_to(&self, endpoint: &EndpointRecord, page: Page) -> Result<Removed> {
        let filter = DeliveryFilter {
            tenant_id: Some(endpoint.tenant_id.clone()),
            endpoint: Some(endpoint.row),
            ..DeliveryFilter::default()
        };
        let found = self.delivery_rows(&filter, page)?;
        if self.has_too_many_attempts(&found.items, page)? {
            return self.delete_some_attempts(&found.items, page);
        }
        self.lock([Lock::Endpoint(endpoint.row)])?;
        let rows: Runs = found.items.iter().copied().collect();
        self.delete("queue", "delivery", &rows)?;
        self.delete_deliveries(&rows)?;
        Ok(Removed { count: found.items.len(), next: found.next })
    }

    pub fn finish_erasing_endpoint(&self, endpoint: &EndpointRecord) -> Result<()> {
        for table in ["activations", "lane_holds", "endpoint_versions"] {
            self.execute(
                &format!("DELETE FROM {table} WHERE endpoint = ?1"),
                &params![endpoint.row],
            )?;
        }
        self.execute("DELETE FROM endpoints WHERE id = ?1", &params![endpoint.row])?;
        self.overwrite_at_commit();
        self.touch_tenant(&endpoint.tenant_id)
    }
}
