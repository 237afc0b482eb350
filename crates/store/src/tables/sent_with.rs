//! The settings that attempts were sent with.
//!
//! Copying the URL and the headers into every attempt would be most of what an attempt writes. So
//! the settings are stored once for each change, and an attempt holds only their numbers.

use crate::{EndpointRecord, Error, Result, Tx};

/// Of one endpoint. Without a limit, changing an endpoint in a loop would fill the disk.
const VERSIONS_KEPT: i64 = 1000;

/// The numbers of an [`EndpointVersion`] and of a [`NodeSettings`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SentWith {
    pub endpoint_version: i64,
    pub node_settings: i64,
}

/// The fields of the same names in an [`EndpointRecord`], as they once were.
#[derive(Debug)]
pub struct EndpointVersion {
    pub settings: String,
    pub sealed: Vec<u8>,
}

/// What a node adds to every request.
#[derive(Debug)]
pub struct NodeSettings {
    pub header_prefix: String,
    pub user_agent: String,
}

impl Tx<'_> {
    pub(super) fn add_endpoint_version(&self, endpoint: &EndpointRecord) -> Result<()> {
        let EndpointRecord { row, tenant_id, settings, sealed, .. } = endpoint;
        let version = self.latest_endpoint_version(*row)? + 1;
        self.execute(
            "INSERT INTO endpoint_versions VALUES (?1, ?2, ?3, ?4, ?5)",
            &params![*row, version, tenant_id, settings, sealed],
        )?;
        let oldest = "DELETE FROM endpoint_versions WHERE endpoint = ?1 AND version <= ?2";
        self.execute(oldest, &params![*row, version - VERSIONS_KEPT]).map(drop)
    }

    /// The number of the version that equals the endpoint as it is now.
    pub fn latest_endpoint_version(&self, endpoint: i64) -> Result<i64> {
        let sql = "SELECT version FROM endpoint_versions WHERE endpoint = ?1 ORDER BY version DESC LIMIT 1";
        Ok(self.number(sql, &params![endpoint])?.unwrap_or(0))
    }

    pub fn endpoint_version(&self, endpoint: i64, version: i64) -> Result<Option<EndpointVersion>> {
        self.first(
            "SELECT settings, sealed FROM endpoint_versions WHERE endpoint = ?1 AND version = ?2",
            &params![endpoint, version],
            |row| Ok(EndpointVersion { settings: row.take()?, sealed: row.take()? }),
        )
    }

    /// Reads them one at a time, since there may be far more of them than of endpoints.
    pub(super) fn reseal_endpoint_versions<E: From<Error>>(
        &self,
        reseal: impl Fn(&str, &[u8]) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        let next = "SELECT endpoint, version, tenant_id, sealed FROM endpoint_versions
                    WHERE (endpoint, version) > (?1, ?2) ORDER BY endpoint, version LIMIT 1";
        let update =
            "UPDATE endpoint_versions SET sealed = ?3 WHERE endpoint = ?1 AND version = ?2";
        let mut last: (i64, i64) = (0, 0);
        while let Some((key, tenant_id, sealed)) =
            self.first(next, &params![last.0, last.1], |row| {
                Ok(((row.take()?, row.take()?), row.take::<String>()?, row.take_bytes()?))
            })?
        {
            last = key;
            self.execute(update, &params![last.0, last.1, &reseal(&tenant_id, &sealed)?])?;
        }
        Ok(())
    }

    /// Returns their number. Settings that are stored already write nothing.
    pub fn save_node_settings(&self, settings: &NodeSettings) -> Result<i64> {
        let NodeSettings { header_prefix, user_agent } = settings;
        let find = "SELECT id FROM node_settings WHERE header_prefix = ?1 AND user_agent = ?2";
        if let Some(id) = self.number(find, &params![header_prefix, user_agent])? {
            return Ok(id);
        }
        let id = self.number("SELECT max(id) FROM node_settings", &[])?.unwrap_or(0) + 1;
        let insert = "INSERT INTO node_settings VALUES (?1, ?2, ?3)";
        self.execute(insert, &params![id, header_prefix, user_agent]).map(|_| id)
    }

    pub fn node_settings(&self, id: i64) -> Result<Option<NodeSettings>> {
        self.first(
            "SELECT header_prefix, user_agent FROM node_settings WHERE id = ?1",
            &params![id],
            |row| Ok(NodeSettings { header_prefix: row.take()?, user_agent: row.take()? }),
        )
    }
}
