//! An application's endpoints, each with its secret, headers and transformation.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use http::{Method, StatusCode};
use serde_json::json;
use url::Url;

use super::{
    Import, api,
    headers::Headers,
    report::{Kind, Outcome, label},
    secrets::{self, Plan, Stored},
    with_advice_on_uid,
};
use crate::cli::{client::Refusal, record::Record};

const FIELDS: [&str; 7] =
    ["uid", "description", "disabled", "eventTypes", "channels", "metadata", "throttleRate"];

impl Import {
    pub(super) async fn copy_endpoints(
        &self,
        application: &Record,
        is_new: bool,
        endpoints: Vec<Record>,
    ) -> Result<()> {
        let id = application.text("id");
        let name =
            |endpoint: &Record| format!("endpoint {} of {}", label(endpoint), label(application));
        let stored = match is_new {
            true => Vec::new(),
            false => self.gateway.list(&["app", &id, "endpoint"], json!({})).await?,
        };
        let is_in_svix =
            |it: &Record| endpoints.iter().any(|other| other.text("id") == it.text("id"));
        let (kept, gone): (Vec<_>, Vec<_>) = stored.into_iter().partition(is_in_svix);
        // These go first, since a new endpoint may have taken the uid of one.
        for endpoint in gone {
            self.retire(&id, &endpoint, &name(&endpoint)).await?;
        }
        for endpoint in endpoints.into_iter().map(api::with_present_names) {
            let stored = kept.iter().find(|stored| stored.text("id") == endpoint.text("id"));
            let name = name(&endpoint);
            let outcome = self.copy_endpoint(&id, endpoint, stored, &name).await.map_err(|error| {
                with_advice_on_uid(
                    error,
                    "if Svix has since deleted the one with this uid, pass --prune",
                )
            });
            self.report.count(Kind::Endpoint, &name, outcome)?;
        }
        Ok(())
    }

    /// Nothing tells an endpoint that Svix has deleted from one that was added here, so the user decides.
    async fn retire(&self, application: &str, endpoint: &Record, name: &str) -> Result<()> {
        let is_active = endpoint.get("disabled") != Some(true);
        if !self.prune && is_active {
            self.report
                .note(format_args!("Svix does not have {name}. --prune would deactivate it."));
        } else if self.prune && (is_active || endpoint.get::<String>("uid").is_some()) {
            if !self.dry_run {
                let path = ["app", application, "endpoint", &endpoint.text("id")];
                self.gateway
                    .write(Method::PATCH, &path, json!({ "disabled": true, "uid": null }))
                    .await?;
            }
            let verb = if self.dry_run { "Would deactivate" } else { "Deactivated" };
            self.report.note(format_args!("{verb} {name}, which Svix does not have."));
        }
        Ok(())
    }

    async fn copy_endpoint(
        &self,
        application: &str,
        mut endpoint: Record,
        stored: Option<&Record>,
        name: &str,
    ) -> Result<Outcome> {
        let id = endpoint.text("id");
        let path = ["app", application, "endpoint", &id];
        let below = |rest: &'static [&'static str]| [&path[..], rest].concat();

        let key = self.svix.get(&below(&["secret"])).await?.get("key");
        let key = key.context("Svix gave no secret")?;
        let plan = secrets::plan(key, self.stored_secret(stored, &below(&["secret"])).await?);
        let (url, stored_url) = (plain_url(&endpoint), stored.and_then(plain_url));
        // The gateway hands nothing that was meant for one origin to another.
        let keeps_origin = url
            .as_ref()
            .zip(stored_url.as_ref())
            .is_some_and(|(url, stored)| url.origin() == stored.origin());
        let stored_headers = match keeps_origin {
            true => Headers::of(&self.gateway.get(&below(&["headers"])).await?),
            false => Headers::default(),
        };
        let merged =
            Headers::of(&self.svix.get(&below(&["headers"])).await?).merged_into(&stored_headers);
        let script = self.changed_script(stored, keeps_origin, &below(&["transformation"])).await?;

        let mut differs =
            plan.new.is_some() || merged.differs || script.is_some() || url != stored_url;
        differs |= stored.is_some_and(|stored| api::differs(stored, &endpoint, &FIELDS));
        if !self.dry_run {
            endpoint.set("headers", &merged.headers);
            endpoint.set("secret", plan.new.as_ref().filter(|_| stored.is_none()));
            // Also when no difference shows, as there may be one in a value that the gateway hides.
            let saved = self.put_endpoint(&path, endpoint, stored).await?;
            differs |= stored.is_some_and(|it| it.text("updatedAt") != saved.text("updatedAt"));
            if let (Some(key), Some(_)) = (&plan.new, stored) {
                // As in Svix, the earlier secret signs too for a day, while the receiver changes over.
                self.gateway
                    .write(Method::POST, &below(&["secret", "rotate"]), json!({ "key": key }))
                    .await?;
            }
            if let Some(script) = script {
                let saved =
                    self.gateway.write(Method::PATCH, &below(&["transformation"]), script).await;
                saved.context("it was copied without its transformation")?;
            }
        }

        self.report_key(&plan, name);
        if !merged.missing.is_empty() {
            let flags = merged.flags_to_complete();
            self.report.to_do(name, format_args!(
                "Svix does not reveal {}. Run `hookgate endpoints update {id} --tenant {application}{flags}`",
                merged.missing.join(", ")
            ));
        }
        Ok(match stored {
            None => Outcome::New,
            Some(_) if differs => Outcome::Updated,
            Some(_) => Outcome::Same,
        })
    }

    async fn put_endpoint(
        &self,
        path: &[&str],
        mut endpoint: Record,
        stored: Option<&Record>,
    ) -> Result<Record> {
        let list = |record: &Record, field| record.get::<Vec<String>>(field).unwrap_or_default();
        // Svix once took an empty list to mean all, and now takes only null.
        for field in ["eventTypes", "filterTypes", "channels"] {
            if list(&endpoint, field).is_empty() {
                endpoint.set(field, ());
            }
        }
        let subscribed = stored.map(|stored| list(stored, "eventTypes")).unwrap_or_default();
        // Svix gives its sets in any order, and another order would count as a change.
        for field in ["eventTypes", "channels"] {
            if let Some(stored) = stored.filter(|stored| !api::differs(stored, &endpoint, &[field]))
            {
                endpoint.set(field, stored.get::<Vec<String>>(field));
            }
        }
        let mut added = list(&endpoint, "eventTypes");
        added.retain(|name| !subscribed.contains(name));
        self.with_types_live(added, self.gateway.write(Method::PUT, path, endpoint)).await
    }

    async fn stored_secret(&self, stored: Option<&Record>, path: &[&str]) -> Result<Stored> {
        if stored.is_none() {
            return Ok(Stored::Nothing);
        }
        match self.gateway.get(path).await {
            Err(error) if Refusal::status_of(&error) == Some(StatusCode::FORBIDDEN) => {
                Ok(Stored::WriteOnly)
            }
            reply => Ok(Stored::Readable(reply?.text("key"))),
        }
    }

    /// Svix's transformation, if the gateway does not have the same. Only the hosted service has any.
    async fn changed_script(
        &self,
        stored: Option<&Record>,
        keeps_origin: bool,
        path: &[&str],
    ) -> Result<Option<Record>> {
        let lacks_the_feature = |error: &anyhow::Error| {
            matches!(Refusal::status_of(error).map(u16::from), Some(403..=405 | 501))
        };
        let mut script = match self.svix.get(path).await {
            Err(error) if lacks_the_feature(&error) => return Ok(None),
            script => script?,
        };
        let stored = match stored {
            Some(_) => self.gateway.find(path).await?.unwrap_or_default(),
            None => Record::default(),
        };
        if script.text("code").is_empty() {
            script.set("code", ());
            script.set("enabled", false);
        }
        let variables =
            |it: &Record| it.get::<BTreeMap<String, String>>("variables").unwrap_or_default();
        let has_code = |it: &Record| !it.text("code").is_empty();
        let differs = (has_code(&script) || has_code(&stored))
            && (!keeps_origin
                || api::differs(&stored, &script, &["code", "enabled"])
                || variables(&stored) != variables(&script));
        Ok(differs.then_some(script))
    }

    fn report_key(&self, plan: &Plan, name: &str) {
        let Some(key) = &plan.other_public_key else { return };
        let cause = "Svix does not reveal its Ed25519 private key";
        match plan.new {
            Some(_) if self.dry_run => {
                self.report.to_do(name, format_args!("{cause}, so it would get a new one."))
            }
            Some(_) => self.report.to_do(
                name,
                format_args!(
                    "{cause}, so it has a new one. Give its receiver the public key {key}"
                ),
            ),
            // The user was told, and only they know whether the receiver has it by now.
            None => {
                self.report.note(format_args!("Unlike in Svix, {name} has the public key {key}"))
            }
        }
    }
}

/// Without its credentials, which the gateway does not show.
fn plain_url(endpoint: &Record) -> Option<Url> {
    let mut url = Url::parse(&endpoint.text("url")).ok()?;
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url)
}
