//! The heaviest things that one tenant can do within the default limits.

use std::ops::Range;
use std::pin::Pin;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::try_join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::busy_tenant::{BUSY, BusyTenant};
use crate::choices::Heavy;
use crate::load::{EVENT_TYPE, Orders, Stamp};

/// How long a load goes on if it has no end of its own.
const A_WHILE: Duration = Duration::from_secs(5);

type Work<'a> = Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

impl Heavy {
    pub fn flags(self) -> &'static [&'static str] {
        if matches!(self, Self::Retention) { &["--retention=5s"] } else { &[] }
    }

    /// A low one, so that the benchmark needs no high limit of its own to fill it.
    pub fn open_files(self) -> Option<u64> {
        matches!(self, Self::IdleConnections).then_some(1024)
    }

    /// Sets the scene, and returns the work that the bystander is timed beside.
    pub async fn prepare(self, busy: &BusyTenant) -> Result<Work<'_>> {
        let paused = json!({ "paused": true });
        Ok(match self {
            Self::WideBatch | Self::FourBatches => {
                busy.add_endpoints(100, json!({})).await?;
                let callers = if matches!(self, Self::WideBatch) { 1 } else { 4 };
                let batches = (0..callers).map(|_| busy.publish_batch(busy.count(1000)));
                Box::pin(and_its_aftermath(try_join_all(batches)))
            }
            Self::ProviderBatch => provider_batch(busy, 5000, 200).await?,
            Self::WidestBatch => provider_batch(busy, 20_000, 1000).await?,
            Self::LargeMessages => {
                busy.add_endpoints(1, json!({})).await?;
                let body = Bytes::from(message(1_000_000));
                Box::pin(again_and_again(64, move || {
                    busy.call(Method::POST, "/messages", body.clone())
                }))
            }
            Self::StalledUploads => {
                busy.add_endpoints(1, json!({ "id": "hook" })).await?;
                let (portal, length) = (busy.in_portal().await?, 5 << 20);
                Box::pin(async move {
                    let body = vec![b' '; length - 1];
                    let uploads =
                        (0..51).map(|_| portal.stall("POST /endpoints/hook/test", length, &body));
                    and_its_aftermath(try_join_all(uploads)).await
                })
            }
            Self::UnreadReplies => {
                busy.add_endpoints(1, paused).await?;
                let accepted = busy.post("/messages", message(5_000_000)).await?;
                let line = format!("GET /deliveries/{}", text(&accepted["deliveries"][0]["id"]));
                Box::pin(async move {
                    and_its_aftermath(try_join_all((0..300).map(|_| busy.stall(&line, 0, b""))))
                        .await
                })
            }
            Self::IdleConnections => {
                let connections = (0..600).map(|_| TcpStream::connect(busy.address));
                Box::pin(and_its_aftermath(async { Ok(try_join_all(connections).await?) }))
            }
            Self::InactiveEndpoints => {
                busy.add_endpoints(busy.count(10_000), json!({ "active": false })).await?;
                let portal = busy.in_portal().await?;
                Box::pin(async move {
                    let list = || portal.call(Method::GET, "/deliveries", "");
                    again_and_again(32, list).await
                })
            }
            Self::Retention => {
                busy.add_endpoints(100, json!({})).await?;
                busy.publish_batch(busy.count(1000)).await?;
                Box::pin(async {
                    let none_left = br#""count":0"#;
                    loop {
                        sleep(Duration::from_millis(500)).await;
                        let page = busy.call(Method::GET, "/messages?limit=1", "").await?;
                        if page.windows(none_left.len()).any(|window| window == none_left) {
                            return Ok(());
                        }
                    }
                })
            }
            Self::Erasure => {
                busy.add_endpoints(500, paused).await?;
                for _ in 0..5 {
                    busy.publish_batch(busy.count(100)).await?;
                }
                Box::pin(async {
                    busy.call(Method::DELETE, &format!("/tenants/{BUSY}"), "").await.map(drop)
                })
            }
            Self::SwitchToOrdered => {
                busy.add_endpoints(1, json!({ "id": "hook", "paused": true })).await?;
                for _ in 0..busy.count(700) {
                    busy.publish_batch(1000).await?;
                }
                let switch = busy.call(Method::PATCH, "/endpoints/hook", r#"{"ordered":true}"#);
                Box::pin(and_its_aftermath(switch))
            }
            Self::LongArray => {
                let items = "[0],".repeat(busy.count(6 << 20) as usize);
                filtered_event(busy, format!(r#"{{"items":[{items}0]}}"#)).await?
            }
            Self::ManyFields => {
                let fields =
                    String::from_iter((0..busy.count(2_000_000)).map(|n| format!(r#""{n}":0,"#)));
                filtered_event(busy, format!(r#"{{{fields}"items":1}}"#)).await?
            }
            Self::LargeFilter => {
                let (portal, values) = (busy.in_portal().await?, r#"{"":0},"#.repeat(700_000));
                let body = format!(r#"{{"filter":{{"a":{{"$in":[{values}0]}}}}}}"#);
                Box::pin(and_its_aftermath(async move {
                    portal.stall("POST /endpoints", body.len(), body.as_bytes()).await
                }))
            }
            Self::WidePage => {
                let path = source(busy, true, 1000, paused).await?;
                for batch in 0..busy.count(50) {
                    busy.call(Method::POST, &path, events(20 * batch..20 * (batch + 1))).await?;
                }
                Box::pin(again_and_again(1, || busy.call(Method::GET, "/events?limit=1000", "")))
            }
        })
    }
}

async fn provider_batch(busy: &BusyTenant, count: u64, endpoints: u64) -> Result<Work<'_>> {
    let path = source(busy, true, endpoints, json!({})).await?;
    Ok(receive(busy, path, events(0..busy.count(count))))
}

async fn filtered_event(busy: &BusyTenant, body: String) -> Result<Work<'_>> {
    let endpoint = json!({ "paused": true, "filter": { "items": { "$ne": null } } });
    Ok(receive(busy, source(busy, false, 1, endpoint).await?, body))
}

fn receive(busy: &BusyTenant, path: String, body: String) -> Work<'_> {
    Box::pin(async move { and_its_aftermath(busy.call(Method::POST, &path, body)).await })
}

/// Makes a source and its forwarding endpoints, and returns the path at which it receives.
async fn source(
    busy: &BusyTenant,
    takes_batches: bool,
    endpoints: u64,
    mut fields: Value,
) -> Result<String> {
    let mut custom = json!({ "auth": "token", "header": "X-Token" });
    if takes_batches {
        (custom["batch"], custom["id"]) = ("body:".into(), "body:id".into());
    }
    let source =
        json!({ "name": "crm", "provider": "custom", "secret": busy.key, "custom": custom });
    let id = busy.post("/sources", source).await?["id"].clone();
    fields["source_id"] = id.clone();
    busy.add_endpoints(endpoints, fields).await?;
    Ok(format!("/sources/{id}/receive"))
}

fn events(ids: Range<u64>) -> String {
    let event = |id| format!(r#"{{"id":{id},"order":{}}}"#, Stamp::now(id));
    format!("[{}]", Vec::from_iter(ids.map(event)).join(","))
}

/// What `work` returns, such as its open connections, is kept meanwhile.
async fn and_its_aftermath<T>(work: impl Future<Output = Result<T>>) -> Result<()> {
    let _kept = work.await?;
    sleep(A_WHILE).await;
    Ok(())
}

async fn again_and_again<F>(callers: usize, call: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<Bytes>>,
{
    let caller = async |_| -> Result<()> {
        loop {
            call().await?;
        }
    };
    timeout(A_WHILE, try_join_all((0..callers).map(caller)))
        .await
        .map_or(Ok(()), |ended| ended.map(drop))
}

fn message(bytes: usize) -> String {
    format!(
        r#"{{"event_type":"{EVENT_TYPE}","data":{}}}"#,
        Orders::new(bytes, 1).data(Stamp::now(0))
    )
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
