//! Event types, and subscriptions to those that are no longer live.

use std::collections::HashSet;

use anyhow::Result;
use http::Method;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Import, api, report::Kind};
use crate::cli::record::Record;

const FIELDS: [&str; 6] =
    ["description", "archived", "deprecated", "schemas", "groupName", "featureFlags"];

#[derive(Default)]
pub struct Catalogue {
    /// The types that were copied, and are not archived.
    live: HashSet<String>,
    /// Held while types are revived, so that one endpoint does not archive what another needs.
    reviving: Mutex<()>,
}

impl Import {
    pub(super) async fn copy_event_types(&mut self) -> Result<()> {
        let query = json!({ "include_archived": true, "with_content": true });
        let event_types = self.svix.list(&["event-type"], query).await?;
        self.report.start(event_types.len());
        for event_type in event_types.into_iter().map(api::with_present_names) {
            let name = event_type.text("name");
            let outcome = self.put(&["event-type", &name], &event_type, &FIELDS).await;
            if outcome.is_ok() && event_type.get("archived") != Some(true) {
                self.catalogue.live.insert(name.clone());
            }
            self.report.count(Kind::EventType, &format!("event type {name}"), outcome)?;
            self.report.advance();
        }
        Ok(())
    }

    /// Svix still delivers an archived or expunged type to those who had subscribed, but its API
    /// takes no new subscription to one. So such types are live just while `subscribe` runs.
    pub(super) async fn with_types_live(
        &self,
        mut names: Vec<String>,
        subscribe: impl Future<Output = Result<Record>>,
    ) -> Result<Record> {
        names.retain(|name| !self.catalogue.live.contains(name));
        if names.is_empty() {
            return subscribe.await;
        }
        let (_turn, mut revived) = (self.catalogue.reviving.lock().await, Vec::new());
        let revive_and_subscribe = async {
            for name in &names {
                let path = ["event-type", name];
                let (method, change) = match self.gateway.find(&path).await? {
                    None => (Method::PUT, json!({ "description": "" })),
                    Some(stored) if stored.get("archived") == Some(true) => {
                        (Method::PATCH, json!({ "archived": false }))
                    }
                    Some(_) => continue,
                };
                self.gateway.write(method, &path, change).await?;
                revived.push(path);
            }
            subscribe.await
        };
        let subscribed = revive_and_subscribe.await;
        for path in revived {
            self.gateway.write(Method::PATCH, &path, json!({ "archived": true })).await?;
        }
        subscribed
    }
}
