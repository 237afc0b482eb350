//! `hookgate import svix`: a running installation's event types, applications and endpoints.
//!
//! Hookgate speaks Svix's API too, and there a PUT keeps the id in its path. So each record is read
//! from both ends in the same shape, compared, and put. The import keeps no state of its own, which
//! is why it can be stopped and run again at any time.

mod api;
mod catalogue;
mod endpoints;
mod headers;
mod report;
mod secrets;

use anyhow::Result;
use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use serde_json::json;
use url::Url;

use self::{
    api::Api,
    catalogue::Catalogue,
    report::{Kind, Outcome, Report},
};
use super::upload::Mode;
use crate::cli::{Client, client::Refusal, input, output, record::Record};

/// Enough to hide the round trips to a distant service, and too few to starve its live traffic.
const APPLICATIONS_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct Svix {
    /// Svix's address, such as https://api.eu.svix.com
    #[arg(long, id = "svix_url", value_name = "URL", value_parser = server_url)]
    url: Url,
    /// The organisation's token; the import only reads with it
    #[arg(long, env = "SVIX_AUTH_TOKEN", hide_env_values = true)]
    token: String,
    /// Deactivate the endpoints that an imported application no longer has in Svix
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    mode: Mode,
}

/// One run.
struct Import {
    svix: Api,
    gateway: Api,
    dry_run: bool,
    prune: bool,
    catalogue: Catalogue,
    report: Report,
}

impl Svix {
    pub async fn run(self, client: &Client) -> Result<()> {
        let (bar, dry_run) = (output::progress_bar(Some(1)), self.mode.dry_run);
        let api = |name, client| Api { name, client, bar: bar.clone() };
        let token = self.token.trim().trim_start_matches("Bearer ");
        let mut import = Import {
            svix: api("Svix", client.elsewhere(self.url, token)?),
            gateway: api("Hookgate", client.without_tenant()),
            dry_run,
            prune: self.prune,
            catalogue: Catalogue::default(),
            report: Report::new(bar.clone(), dry_run),
        };
        import.svix.check().await?;
        import.gateway.check().await?;
        let copied = import.copy_all().await;
        bar.finish_and_clear();
        import.report.print(client.output);
        copied.map_err(|error| error.context("the import stopped, and can be run again"))?;
        import.report.conclude()
    }
}

impl Import {
    async fn copy_all(&mut self) -> Result<()> {
        self.copy_event_types().await?;
        let applications = self.svix.list(&["app"], json!({})).await?;
        self.report.start(applications.len());
        stream::iter(applications.into_iter().map(api::with_present_names))
            .map(|application| self.copy_application(application))
            .buffer_unordered(APPLICATIONS_AT_ONCE)
            .try_collect()
            .await
    }

    async fn copy_application(&self, application: Record) -> Result<()> {
        let (id, name) =
            (application.text("id"), format!("application {}", report::label(&application)));
        let copy = async {
            // First, so that an application is not left without its endpoints and counted as copied.
            let endpoints = self.svix.list(&["app", &id, "endpoint"], json!({})).await?;
            let fields = ["uid", "name", "metadata", "throttleRate"];
            let outcome =
                self.put(&["app", &id], &application, &fields).await.map_err(|error| {
                    with_advice_on_uid(
                        error,
                        "if Svix has since deleted the one with this uid, erase its tenant",
                    )
                })?;
            anyhow::Ok((outcome, endpoints))
        };
        match copy.await {
            Ok((outcome, endpoints)) => {
                self.report.count(Kind::Application, &name, Ok(outcome))?;
                self.copy_endpoints(&application, outcome == Outcome::New, endpoints).await?;
            }
            Err(error) => {
                let name = format!("{name} with its endpoints");
                self.report.count(Kind::Application, &name, Err(error))?;
            }
        }
        self.report.advance();
        Ok(())
    }

    /// Writes the record, unless the gateway has the same in each of these fields.
    async fn put(&self, path: &[&str], record: &Record, fields: &[&str]) -> Result<Outcome> {
        let outcome = match self.gateway.find(path).await? {
            None => Outcome::New,
            Some(stored) if api::differs(&stored, record, fields) => Outcome::Updated,
            Some(_) => Outcome::Same,
        };
        if outcome != Outcome::Same && !self.dry_run {
            self.gateway.write(Method::PUT, path, record).await?;
        }
        Ok(outcome)
    }
}

/// Svix frees a uid when its record is deleted, but an earlier run's copy still has it.
fn with_advice_on_uid(error: anyhow::Error, advice: &str) -> anyhow::Error {
    match Refusal::status_of(&error) {
        Some(StatusCode::CONFLICT) => anyhow::anyhow!("{error:#}; {advice}"),
        _ => error,
    }
}

/// People copy the address with and without the API's own path.
fn server_url(text: &str) -> Result<Url> {
    input::url(text.trim().trim_end_matches('/').trim_end_matches("/api/v1"))
}
