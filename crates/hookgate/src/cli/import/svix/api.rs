//! Svix's API, as both ends of the import speak it.

use std::time::Duration;

use anyhow::{Context, Result};
use http::{Method, StatusCode};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::{
    Client,
    client::{Call, Refusal},
    output,
    record::Record,
};
use crate::http_client::NoReply;

const LARGEST_PAGE: u32 = 250;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A `Retry-After` above this is more likely a mistake than a wish.
const LONGEST_THROTTLE: Duration = Duration::from_secs(600);
/// About a minute's worth, which outlasts a restart. Throttling is waited out for ever.
const FAILURES: u32 = 8;

pub struct Api {
    /// What an error calls it.
    pub name: &'static str,
    pub client: Client,
    pub bar: ProgressBar,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Record>,
    iterator: Option<String>,
    done: bool,
}

impl Api {
    /// Makes one call with no second try, so that a wrong address or key is reported at once.
    pub async fn check(&self) -> Result<()> {
        let reply = self.call(Method::GET, &["app"]).query(json!({ "limit": 1 })).bytes().await;
        match reply {
            Err(error) if Refusal::status_of(&error) == Some(StatusCode::TOO_MANY_REQUESTS) => {
                Ok(())
            }
            reply => reply
                .map(drop)
                .with_context(|| format!("cannot list the applications in {}", self.name)),
        }
    }

    pub async fn get(&self, path: &[&str]) -> Result<Record> {
        self.send(self.call(Method::GET, path)).await
    }

    pub async fn find(&self, path: &[&str]) -> Result<Option<Record>> {
        match self.get(path).await {
            Err(error) if Refusal::is_not_found(&error) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every item, from as many pages as it takes.
    pub async fn list(&self, path: &[&str], query: Value) -> Result<Vec<Record>> {
        let (mut items, mut iterator) = (Vec::new(), None);
        loop {
            let paging = json!({ "limit": LARGEST_PAGE, "iterator": iterator });
            let reply =
                self.bytes(self.call(Method::GET, path).query(&query).query(paging)).await?;
            let page: Page =
                serde_json::from_slice(&reply).ok().with_context(|| self.not_svix())?;
            items.extend(page.data);
            if page.done {
                return Ok(items);
            }
            let next = page.iterator.filter(|next| Some(next) != iterator.as_ref());
            iterator =
                Some(next.with_context(|| format!("a list in {} does not advance", self.name))?);
        }
    }

    /// It may be sent more than once, so it must be safe to repeat.
    pub async fn write(
        &self,
        method: Method,
        path: &[&str],
        body: impl Serialize,
    ) -> Result<Record> {
        self.send(self.call(method, path).body(serde_json::to_vec(&body)?)).await
    }

    fn call(&self, method: Method, path: &[&str]) -> Call<'_> {
        path.iter().fold(self.client.call(method, "api").at("v1"), Call::at)
    }

    async fn send(&self, call: Call<'_>) -> Result<Record> {
        let reply = self.bytes(call).await?;
        if reply.is_empty() {
            return Ok(Record::default());
        }
        // The parser's own error could quote a secret.
        serde_json::from_slice(&reply).ok().with_context(|| self.not_svix())
    }

    async fn bytes(&self, call: Call<'_>) -> Result<bytes::Bytes> {
        let (mut pause, mut failures) = (FIRST_PAUSE, 0);
        loop {
            let error = match call.clone().bytes().await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let wait = match error.downcast_ref::<Refusal>() {
                Some(it) if it.status == StatusCode::TOO_MANY_REQUESTS => {
                    it.retry_after.unwrap_or(pause).clamp(FIRST_PAUSE, LONGEST_THROTTLE)
                }
                _ if may_pass(&error) && failures < FAILURES => {
                    failures += 1;
                    pause
                }
                _ => return Err(error.context(format!("in {}", self.name))),
            };
            self.bar.set_message(output::printable(&format!("waiting for {}: {error}", self.name)));
            // Requests that were throttled together should not all come back together.
            tokio::time::sleep(wait + FIRST_PAUSE.mul_f64(fastrand::f64())).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    fn not_svix(&self) -> String {
        format!("{} does not answer as Svix's API does: check the address", self.name)
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    let is_fault =
        |status: StatusCode| status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED;
    error.is::<NoReply>() || Refusal::status_of(error).is_some_and(is_fault)
}

/// Whether an error would meet every other record too.
pub fn ends_the_import(error: &anyhow::Error) -> bool {
    error.is::<NoReply>() || Refusal::status_of(error) == Some(StatusCode::UNAUTHORIZED)
}

/// Whether any of these fields differs. Null, false and empty all mean that a field is not set.
pub fn differs(one: &Record, other: &Record, fields: &[&str]) -> bool {
    let unset = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
    let value = |record: &Record, field| {
        let mut value = record.get::<Value>(field).filter(|value| !unset.contains(value))?;
        // Svix keeps its lists as sets.
        value.as_array_mut().into_iter().for_each(|list| list.sort_by_key(Value::to_string));
        Some(value)
    };
    fields.iter().any(|field| value(one, field) != value(other, field))
}

/// Adds the present names of the fields that an older server gives under earlier ones.
pub fn with_present_names(mut record: Record) -> Record {
    for (earlier, present) in [("filterTypes", "eventTypes"), ("rateLimit", "throttleRate")] {
        let given = |field| record.get::<Value>(field).filter(|value| !value.is_null());
        if let (Some(value), None) = (given(earlier), given(present)) {
            record.set(present, value);
        }
    }
    if let (Some(flag), None) =
        (record.get::<String>("featureFlag"), record.get::<Vec<String>>("featureFlags"))
    {
        record.set("featureFlags", [flag]);
    }
    record
}
