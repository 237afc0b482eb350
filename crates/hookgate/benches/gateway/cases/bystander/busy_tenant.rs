//! The tenant that makes the load, and the requests that its loads share.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Method, StatusCode};
use http_body_util::Full;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::client::Connection;
use crate::gateway::Gateway;
use crate::load::{EVENT_TYPE, Stamp, over_connections};
use crate::options::Options;

pub const BUSY: &str = "busy";

#[derive(Clone)]
pub struct BusyTenant {
    pub address: SocketAddr,
    pub key: String,
    url: String,
    scale: f64,
}

impl BusyTenant {
    pub async fn new(gateway: &Gateway<'_>, options: &Options, url: String) -> Result<Self> {
        gateway.admin().await?.post("default", "/tenants", json!({ "id": BUSY })).await?;
        let (address, key) = (gateway.nodes[0].address, gateway.admin_key.clone());
        Ok(Self { address, key, url, scale: options.scale })
    }

    pub fn count(&self, full_size: u64) -> u64 {
        ((full_size as f64 * self.scale) as u64).max(1)
    }

    /// The busy tenant may be told to wait, and then asks again.
    pub async fn call(&self, method: Method, path: &str, body: impl Into<Bytes>) -> Result<Bytes> {
        let body = body.into();
        loop {
            let mut connection = Connection::open(self.address, &self.key).await?;
            let request = connection.request(method.clone(), path, BUSY);
            let request = request.header("x-token", &self.key).body(Full::new(body.clone()))?;
            match connection.send(request).await {
                Ok((StatusCode::SERVICE_UNAVAILABLE, _)) | Err(_) => {
                    sleep(Duration::from_millis(200)).await
                }
                Ok((status, reply)) => {
                    let text = String::from_utf8_lossy(&reply);
                    ensure!(status.is_success(), "{path}: {status}: {text}");
                    return Ok(reply);
                }
            }
        }
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Result<Value> {
        Ok(serde_json::from_slice(&self.call(Method::POST, path, body.to_string()).await?)?)
    }

    pub async fn add_endpoints(&self, count: u64, mut fields: Value) -> Result<()> {
        const CONNECTIONS: u64 = 4;
        fields["url"] = self.url.clone().into();
        over_connections(CONNECTIONS, |first| {
            let (busy, fields) = (self.clone(), fields.clone());
            async move {
                let mut connection = Connection::open(busy.address, &busy.key).await?;
                for _ in (first..count).step_by(CONNECTIONS as usize) {
                    connection.post(BUSY, "/endpoints", fields.clone()).await?;
                }
                Ok(())
            }
        })
        .await
    }

    pub async fn publish_batch(&self, count: u64) -> Result<()> {
        let message = |number| {
            let (data, key) = (Stamp::now(number), number % 100);
            format!(r#"{{"event_type":"{EVENT_TYPE}","ordering_key":"{key}","data":{data}}}"#)
        };
        let messages = Vec::from_iter((0..count).map(message)).join(",");
        let body = format!(r#"{{"messages":[{messages}]}}"#);
        self.call(Method::POST, "/messages/batch", body).await.map(drop)
    }

    /// The same tenant, as a customer in its portal.
    pub async fn in_portal(&self) -> Result<Self> {
        let link = self.post("/portal-links", "{}").await?;
        let token = link["url"].as_str().and_then(|url| url.split_once("#token="));
        Ok(Self { key: token.context("no token in the link")?.1.into(), ..self.clone() })
    }

    /// Writes a request by hand, as far as the server takes it within a second, and reads nothing.
    pub async fn stall(&self, line: &str, length: usize, body: &[u8]) -> Result<TcpStream> {
        let mut stream = TcpStream::connect(self.address).await?;
        let head = format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
             Hookgate-Tenant: {BUSY}\r\nContent-Length: {length}\r\n\r\n",
            self.key
        );
        stream.write_all(head.as_bytes()).await?;
        let _refused_or_slowed = timeout(Duration::from_secs(1), stream.write_all(body)).await;
        Ok(stream)
    }
}
