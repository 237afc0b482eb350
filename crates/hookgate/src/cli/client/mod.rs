//! Calls to a gateway's API.

mod locate;
mod refusal;

use std::{fmt::Display, path::PathBuf, time::Duration};

use crate::http_client::{Download, Http, NoReply};
use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::{HeaderMap, Method, Response, StatusCode, header::CONTENT_TYPE};
use serde::Serialize;
use serde_json::Value;
use url::Url;

pub use self::{
    locate::GatewayArgs,
    refusal::{Problem, Refusal},
};
use super::{
    output::{self, Output},
    record::Record,
};

pub const LARGEST_PAGE: u64 = 1000;
/// A command that follows a gateway gives up on a silent connection sooner, and makes a new one.
const FOLLOWING_PATIENCE: Duration = Duration::from_secs(35);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Client {
    pub http: Http,
    pub output: Output,
    url: Url,
    /// Where the address came from, unless the user gave it.
    data_dir: Option<PathBuf>,
    headers: HeaderMap,
}

impl GatewayArgs {
    pub fn client(&self) -> Result<Client> {
        let (url, data_dir, headers) = self.locate()?;
        Ok(Client { http: self.http()?, url, data_dir, headers, output: self.output() })
    }
}

impl Client {
    pub fn new(url: Url, key: &str, tenant: &str) -> Result<Self> {
        let headers = locate::credentials(key, Some(tenant))?;
        Ok(Self { http: Http::new(&[])?, output: Output::Text, url, data_dir: None, headers })
    }

    /// For another service, which gets none of the gateway's credentials.
    pub fn elsewhere(&self, url: Url, key: &str) -> Result<Self> {
        Ok(Self { url, data_dir: None, headers: locate::credentials(key, None)?, ..self.clone() })
    }

    /// For what belongs to no tenant, and must still be found once the named one is gone.
    pub fn without_tenant(&self) -> Self {
        let mut client = self.clone();
        client.headers.remove("hookgate-tenant");
        client
    }

    /// Lets each record name its own tenant, unless the user or the key has named one.
    pub async fn across_tenants(&self) -> Result<Self> {
        let mut client = self.clone();
        if self.get("whoami").record().await?.get::<String>("tenant_id").is_none() {
            client
                .headers
                .entry("hookgate-tenant")
                .or_insert(::http::HeaderValue::from_static("*"));
        }
        Ok(client)
    }

    /// The one that the user named.
    pub fn tenant(&self) -> Option<&str> {
        self.headers.get("hookgate-tenant")?.to_str().ok().filter(|tenant| *tenant != "*")
    }

    pub fn spans_tenants(&self) -> bool {
        self.headers.get("hookgate-tenant").is_some_and(|tenant| tenant == "*")
    }

    pub fn get(&self, route: &str) -> Call<'_> {
        self.call(Method::GET, route)
    }

    pub fn post(&self, route: &str) -> Call<'_> {
        self.call(Method::POST, route).body("{}")
    }

    pub fn patch(&self, route: &str) -> Call<'_> {
        self.call(Method::PATCH, route)
    }

    pub fn delete(&self, route: &str) -> Call<'_> {
        self.call(Method::DELETE, route)
    }

    pub fn call(&self, method: Method, route: &str) -> Call<'_> {
        let (url, headers) = (self.url.clone(), self.headers.clone());
        Call { client: self, method, url, headers, body: Bytes::new(), mistake: None }.at(route)
    }

    /// Asked before every call, since a command such as `listen` can outlive the server.
    fn check_address(&self) -> Result<()> {
        if let Some(folder) = &self.data_dir
            && locate::server_using(folder)?.as_ref() != Some(&self.url)
        {
            let cause = format!("the server of {} is no longer there", folder.display());
            bail!(NoReply::Unreachable(self.url.authority().into(), cause));
        }
        Ok(())
    }

    /// Repeats `read` for as long as the gateway is away. Only a refusal ends it.
    pub async fn outlasting_outages<T>(
        &self,
        mut read: impl AsyncFnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let client = Self { http: self.http.with_patience(FOLLOWING_PATIENCE), ..self.clone() };
        let mut was_away = false;
        loop {
            match read(&client).await {
                Err(error) if is_outage(&error) => {
                    if !std::mem::replace(&mut was_away, true) {
                        output::remark(format_args!("Lost the gateway ({error}). Trying again."));
                    }
                    tokio::time::sleep(RECONNECT_PAUSE).await;
                }
                result => {
                    if was_away {
                        output::remark("The gateway is back.");
                    }
                    return result;
                }
            }
        }
    }
}

fn is_outage(error: &anyhow::Error) -> bool {
    error.is::<NoReply>()
        || error.downcast_ref().is_some_and(|Refusal { status, .. }| {
            status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS
        })
}

/// One page of a list.
pub struct Page {
    pub items: Vec<Record>,
    pub next_cursor: Option<String>,
}

#[derive(Clone)]
pub struct Call<'c> {
    client: &'c Client,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
    /// A value that the URL would lose, as an unset shell variable gives. Without it the call
    /// could mean far more than was asked, so it is not made.
    mistake: Option<String>,
}

impl Call<'_> {
    /// Adds one segment to the path, whatever characters it has.
    pub fn at(mut self, segment: impl Display) -> Self {
        let segment = segment.to_string();
        if matches!(segment.trim(), "" | "." | "..") {
            self.mistake = Some(format!("{segment:?} is not an id"));
        } else if let Ok(mut path) = self.url.path_segments_mut() {
            path.pop_if_empty().push(segment.trim());
        }
        self
    }

    /// Adds the fields of `parameters` that are set.
    pub fn query(mut self, parameters: impl Serialize) -> Self {
        for (name, value) in given_fields(parameters) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if text.trim().is_empty() {
                self.mistake = Some(format!("the filter on {name} is empty"));
            }
            self.url.query_pairs_mut().append_pair(&name, text.trim());
        }
        self
    }

    /// Sends the fields of `object` that are set.
    pub fn fields(self, object: impl Serialize) -> Self {
        self.body(Value::from(given_fields(object)).to_string())
    }

    pub fn body(mut self, json: impl Into<Bytes>) -> Self {
        self.headers.insert(CONTENT_TYPE, ::http::HeaderValue::from_static("application/json"));
        Self { body: json.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: Option<::http::HeaderValue>) -> Self {
        if let Some(value) = value {
            self.headers.insert(name, value);
        }
        self
    }

    /// Fails with a [`Refusal`] or a [`NoReply`].
    pub async fn open(self) -> Result<Response<Download>> {
        if let Some(mistake) = self.mistake {
            bail!(mistake);
        }
        self.client.check_address()?;
        let uri = self.url.as_str().parse().context("the request's URL is not usable")?;
        let reply = self.client.http.open(self.method, uri, self.headers, self.body).await?;
        match reply.status() {
            status if status.is_success() => Ok(reply),
            _ => {
                let (head, body) = reply.into_parts();
                Err(Refusal::new(&head, &body.all().await?).into())
            }
        }
    }

    pub async fn bytes(self) -> Result<Bytes> {
        Ok(self.open().await?.into_body().all().await?)
    }

    pub async fn record(self) -> Result<Record> {
        serde_json::from_slice(&self.bytes().await?)
            .context("the reply is not a Hookgate's: check the address")
    }

    /// A list's key is the last segment of its route, except in the audit log.
    pub async fn page(self) -> Result<Page> {
        let route = self.url.path_segments().and_then(|mut segments| segments.next_back());
        let key = match route.unwrap_or_default() {
            "audit" => "entries".into(),
            route => route.replace('-', "_"),
        };
        let reply = self.record().await?;
        let items = reply.get(&key).with_context(|| format!("the reply has no list of {key}"))?;
        Ok(Page { items, next_cursor: reply.get("next_cursor") })
    }

    /// Every item of a list.
    pub async fn all(self) -> Result<Vec<Record>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let query = serde_json::json!({ "limit": LARGEST_PAGE, "cursor": cursor });
            let page = self.clone().query(query).page().await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// Prints the object that comes back.
    pub async fn show(self) -> Result<()> {
        let output = self.client.output;
        output.record(&self.record().await?);
        Ok(())
    }

    /// Makes the call, and says for a person what it did.
    pub async fn confirm(self, sentence: impl FnOnce(&Record) -> String) -> Result<()> {
        let output = self.client.output;
        let reply = serde_json::from_slice(&self.bytes().await?).unwrap_or_default();
        output.line(&reply, sentence(&reply));
        Ok(())
    }
}

/// The fields of a struct of flags, without those that the user left out.
pub fn given_fields(flags: impl Serialize) -> serde_json::Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(flags) else {
        return serde_json::Map::new();
    };
    fields.retain(|_, value| !value.is_null());
    fields
}
