//! `hookgate trigger`: a sample webhook, signed as its provider would sign it.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use clap::Args;
use hookgate_providers::{CustomScheme, Provider, Settings, sample};
use http::{Response, StatusCode};
use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::{
    GatewayArgs,
    client::Problem,
    input::{self, SourceId},
    output,
    record::Record,
};
use crate::http_client::Http;

#[derive(Args)]
pub struct Trigger {
    /// The id of the source to send to
    #[arg(required_unless_present = "to", conflicts_with_all = ["to", "provider"])]
    source: Option<SourceId>,
    /// The source's secret, or the token in its URL, which the gateway never gives out
    #[arg(long, env = "HOOKGATE_SECRET", hide_env_values = true, allow_hyphen_values = true)]
    #[arg(required_unless_present = "secret_file")]
    secret: Option<String>,
    /// Read the secret from this file instead, or with - from standard input
    #[arg(long, value_name = "FILE", value_parser = input::secret_file)]
    secret_file: Option<String>,
    /// The sample's type [default: one that is usual for the provider]
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// A body of your own; @FILE reads a file, and @- standard input
    #[arg(long)]
    body: Option<String>,
    /// Send to this URL instead of a source, without any gateway
    #[arg(long, value_name = "URL", value_parser = input::url, requires = "provider")]
    to: Option<Url>,
    /// With --to, whose signature to imitate
    #[arg(long, requires = "to")]
    provider: Option<Provider>,
}

impl Trigger {
    pub async fn run(self, gateway: &GatewayArgs) -> Result<()> {
        let target = match self.source {
            Some(id) => {
                Target::of_source(&gateway.client()?.get("sources").at(id).record().await?)?
            }
            None => Target {
                url: self.to.map(String::from).unwrap_or_default(),
                settings: Settings {
                    provider: self.provider.unwrap_or_default(),
                    ..Settings::default()
                },
            },
        };
        let body = self.body.as_deref().map(input::bytes).transpose()?.map(Bytes::from);
        let event_type = self.event_type.as_deref();
        let secret = self.secret_file.or(self.secret).unwrap_or_default();
        let reply = target.send(&gateway.http()?, &secret, event_type, body).await?;

        let (status, text) = (reply.status(), String::from_utf8_lossy(reply.body()));
        let (provider, url) = (target.settings.provider, &target.url);
        let problem = serde_json::from_str::<Problem>(&text);
        let gist = problem.map_or_else(|_| output::shortened(text.trim()), |it| it.detail);
        gateway.output().line(
            &json!({ "url": url, "http_status": status.as_u16(), "response": text }),
            format!("{provider} -> {url}  {status}  {gist}").trim_end(),
        );
        let hint = (self.source.filter(|_| status == StatusCode::UNAUTHORIZED))
            .map(|id| format!(": `hookgate sources rejections {id}` says why"));
        ensure!(status.is_success(), "the sample was refused{}", hint.unwrap_or_default());
        Ok(())
    }
}

/// A URL, and the signature that it expects.
pub struct Target {
    url: String,
    settings: Settings,
}

impl Target {
    pub fn of_source(source: &Record) -> Result<Self> {
        let provider = source.text("provider").parse().context("the source's provider")?;
        let settings = Settings { provider, custom: source.get("custom"), ..Settings::default() };
        Ok(Self { url: source.text("url"), settings })
    }

    pub async fn send(
        &self,
        http: &Http,
        secret: &str,
        event_type: Option<&str>,
        body: Option<Bytes>,
    ) -> Result<Response<Bytes>> {
        // People keep a token as part of the URL that they were shown.
        let has_token = self.settings.custom.as_ref().is_some_and(CustomScheme::has_token_in_url);
        let token = secret.trim().trim_end_matches('/').rsplit('/').next().filter(|_| has_token);
        let secret = token.unwrap_or(secret);
        let sample = sample(&self.settings, secret, &self.url, event_type, body, Timestamp::now())?;
        Ok(http.post(sample.url.parse()?, sample.headers, sample.body).await?)
    }
}
