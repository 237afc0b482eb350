use crate::{
    Aliases, ENDPOINT_PREFIX, Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence, search_text},
};

#[derive(Debug, Clone, Default)]
pub struct EndpointRecord {
    pub row: i64,
    pub tenant_id: String,
    pub endpoint_id: String,
    pub aliases: Aliases,
    pub source: Option<i64>,
    pub active: bool,
    /// Set when Hookgate itself deactivated it.
    pub disabled_reason: Option<String>,
    pub settings: String,
    pub sealed: Vec<u8>,
    pub health: Health,
    pub created_at: Millis,
    pub updated_at: Millis,
    /// It is hidden, and a task is removing its history.
    pub is_being_erased: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Health {
    /// Grows with each reset.
    pub epoch: i64,
    /// In a row.
    pub failures: i64,
    pub failing_since: Option<Millis>,
    pub last_failure_at: Option<Millis>,
    pub last_error: Option<String>,
    /// The end of the wait that the receiver last asked for.
    pub wait_until: Option<Millis>,
}

#[derive(Debug, Default)]
pub struct EndpointFilter {
    pub tenant_id: Option<String>,
    pub active: Option<bool>,
    pub source: Option<i64>,
    /// Leaves out forwarding endpoints.
    pub without_forwarding: bool,
    /// Only those that are failing, that Hookgate deactivated, or that are paused with a backlog.
    pub troubled: bool,
    /// In lower case.
    pub search: Option<String>,
}

const SELECT: &str =
    "SELECT id, tenant_id, endpoint_id, lasting_id, uid, source, active, disabled_reason, settings, sealed,
    health_epoch, failures, failing_since, last_failure_at, last_error, wait_until, created_at, updated_at,
    erasing FROM endpoints";

const IS_TROUBLED: &str = "((failures > 0 AND (active OR disabled_reason IS NOT NULL))
    OR (paused AND active AND EXISTS (SELECT 1 FROM queue WHERE held = FALSE AND endpoint = t.id)))";

fn read(row: &mut Row) -> Result<EndpointRecord> {
    Ok(EndpointRecord {
        row: row.take()?,
        tenant_id: row.take()?,
        endpoint_id: row.take()?,
        aliases: Aliases::read(row)?,
        source: row.take()?,
        active: row.take()?,
        disabled_reason: row.take()?,
        settings: row.take()?,
        sealed: row.take()?,
        health: Health {
            epoch: row.take()?,
            failures: row.take()?,
            failing_since: row.take()?,
            last_failure_at: row.take()?,
            last_error: row.take()?,
            wait_until: row.take()?,
        },
        created_at: row.take()?,
        updated_at: row.take()?,
        is_being_erased: row.take()?,
    })
}

impl Tx<'_> {
    pub fn new_endpoint_row(&self) -> Result<i64> {
        self.next_row(Sequence::Endpoints)
    }

    /// Inserts or replaces all but its health.
    pub fn save_endpoint(&self, endpoint: &EndpointRecord) -> Result<()> {
        let EndpointRecord { row, tenant_id, endpoint_id, source, active, disabled_reason, .. } =
            endpoint;
        let EndpointRecord { aliases, settings, sealed, created_at, updated_at, .. } = endpoint;
        self.execute(
            "INSERT INTO endpoints (id, tenant_id, endpoint_id, source, active, disabled_reason, settings, sealed,
                 created_at, updated_at, lasting_id, uid)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
             ON CONFLICT (id) DO UPDATE SET active = ?5, disabled_reason = ?6, settings = ?7, sealed = ?8,
                 updated_at = ?10, uid = ?12",
            &params![*row, tenant_id, endpoint_id, *source, *active, disabled_reason, settings, sealed, *created_at, *updated_at, &aliases.lasting_id, &aliases.uid],
        )?;
        self.add_endpoint_version(endpoint)?;
        self.touch_tenant(tenant_id)
    }

    /// Notes what lists must know of its settings. A search finds it by its names, and by `keywords`.
    pub fn index_endpoint(
        &self,
        endpoint: &EndpointRecord,
        keywords: &str,
        is_paused: bool,
    ) -> Result<()> {
        let text = search_text([
            Some(&*endpoint.endpoint_id),
            endpoint.aliases.uid.as_deref(),
            Some(keywords),
        ]);
        let sql = "UPDATE endpoints SET search_text = ?2, paused = ?3 WHERE id = ?1";
        self.execute(sql, &params![endpoint.row, &text.replace('\0', " "), is_paused]).map(drop)
    }

    pub fn endpoint(&self, tenant_id: &str, endpoint_id: &str) -> Result<Option<EndpointRecord>> {
        self.endpoint_by(tenant_id, "endpoint_id", endpoint_id)
    }

    pub fn endpoint_by_alias(&self, tenant_id: &str, name: &str) -> Result<Option<EndpointRecord>> {
        self.endpoint_by(tenant_id, Aliases::column_of(name, ENDPOINT_PREFIX), name)
    }

    fn endpoint_by(
        &self,
        tenant_id: &str,
        column: &str,
        value: &str,
    ) -> Result<Option<EndpointRecord>> {
        let sql = format!("{SELECT} WHERE {column} = ?2 AND tenant_id = ?1 AND NOT erasing");
        self.first(&sql, &params![tenant_id, value], read)
    }

    pub fn endpoints(&self, rows: &[i64]) -> Result<Vec<EndpointRecord>> {
        self.all(&format!("{SELECT} WHERE id = ANY(?1) ORDER BY id"), &params![rows], read)
    }

    pub fn active_endpoints(&self, tenant_id: &str) -> Result<Vec<EndpointRecord>> {
        self.all(
            &format!("{SELECT} WHERE tenant_id = ?1 AND active ORDER BY id"),
            &params![tenant_id],
            read,
        )
    }

    /// Inactive ones count too.
    pub fn count_endpoints(&self, tenant_id: &str) -> Result<usize> {
        let sql = "SELECT count(*) FROM endpoints WHERE tenant_id = ?1";
        Ok(self.number(sql, &params![tenant_id])?.unwrap_or(0) as usize)
    }

    pub fn count_active_endpoints(&self, tenant_id: &str) -> Result<usize> {
        let sql = "SELECT count(*) FROM endpoints WHERE tenant_id = ?1 AND active";
        Ok(self.number(sql, &params![tenant_id])?.unwrap_or(0) as usize)
    }

    pub fn count_failing_endpoints(&self, at_least: i64) -> Result<i64> {
        let sql = "SELECT count(*) FROM endpoints WHERE failures > 0 AND failures >= ?1 AND active";
        Ok(self.number(sql, &params![at_least])?.unwrap_or(0))
    }

    pub fn list_endpoints(
        &self,
        filter: &EndpointFilter,
        page: Page,
    ) -> Result<Listing<EndpointRecord>> {
        Select::from("endpoints")
            .filter("tenant_id = ?", &filter.tenant_id)
            // Spelled out, since a parameter would keep the database off the partial index.
            .when(filter.active == Some(true), "active")
            .when(filter.active == Some(false), "NOT active")
            .filter("source = ?", filter.source)
            .when(true, "NOT erasing")
            .searching(self, &filter.search)
            .when(filter.without_forwarding, "source IS NULL")
            .when(filter.troubled, IS_TROUBLED)
            .page(self, page)?
            .fetch(|rows| self.endpoints(rows))
    }

    /// Forgets its failures, which closes the breaker.
    pub fn reset_health(&self, endpoint: &mut EndpointRecord) -> Result<()> {
        endpoint.health = Health { epoch: endpoint.health.epoch + 1, ..Health::default() };
        self.execute(
            "UPDATE endpoints SET health_epoch = ?2 WHERE id = ?1",
            &params![endpoint.row, endpoint.health.epoch],
        )?;
        self.record_health(endpoint.row, &endpoint.health)?;
        self.touch_tenant(&endpoint.tenant_id)
    }

    pub(crate) fn record_health(&self, endpoint: i64, health: &Health) -> Result<()> {
        let Health { epoch, failures, failing_since, last_failure_at, last_error, wait_until } =
            health;
        let sql = "UPDATE endpoints SET failures = ?3, failing_since = ?4, last_failure_at = ?5, last_error = ?6,
            wait_until = ?7
                   WHERE id = ?1 AND health_epoch = ?2";
        self.execute(
            sql,
            &params![
                endpoint,
                *epoch,
                *failures,
                *failing_since,
                *last_failure_at,
                last_error,
                *wait_until
            ],
        )
        .map(drop)
    }

    /// False if it is inactive already, or its health was reset since `epoch`, as by a new URL.
    pub(crate) fn disable_endpoint(&self, endpoint: i64, epoch: i64, reason: &str) -> Result<bool> {
        let sql = "UPDATE endpoints SET active = FALSE, disabled_reason = ?3
                   WHERE id = ?1 AND health_epoch = ?2 AND active RETURNING tenant_id";
        let tenant_id =
            self.first(sql, &params![endpoint, epoch, reason], |row| row.take::<String>())?;
        tenant_id.map_or(Ok(false), |tenant_id| self.touch_tenant(&tenant_id).map(|()| true))
    }
}
