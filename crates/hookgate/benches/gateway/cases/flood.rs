//! What forged requests cost the genuine ones, with holding and without.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Method, StatusCode};
use http_body_util::Full;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::{Round, genuine::Waits};
use crate::client::{Connection, anonymous};
use crate::gateway::Gateway;
use crate::load::over_connections;
use crate::report::Figure;

const SECONDS: u64 = 20;
const CONNECTIONS: u64 = 16;

impl Round<'_> {
    pub(super) async fn flood(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (label, bytes, arguments) in [
            ("no flood", None, &[][..]),
            ("1 KiB, none held", Some(1 << 10), &["--held-size=0"]),
            ("1 KiB", Some(1 << 10), &[]),
            ("1 MiB, none held", Some(1 << 20), &["--held-size=0"]),
            ("1 MiB", Some(1 << 20), &[]),
        ] {
            let gateway = Gateway::start(self.options, arguments).await?;
            let (address, source) = (gateway.nodes[0].address, gateway.add_source().await?);
            let length = self.options.seconds(SECONDS);
            let flood = forge(address, source, bytes, Instant::now() + length);
            let (waits, forged) = Waits::beside(address, source, flood).await?;
            figures.push(waits.figure(label));
            if bytes.is_some() {
                let shown =
                    gateway.admin().await?.get("default", &format!("/sources/{source}")).await?;
                let held = &serde_json::from_slice::<Value>(&shown)?["held"];
                let peak = gateway.nodes[0].peak_resident_mib()?;
                let rate = Figure::new("  forged", forged as f64 / length.as_secs_f64(), "/s");
                figures.push(rate.note(format!("{held} held; peak {peak:.0} MiB")));
            }
        }
        Ok(figures)
    }
}

/// Sends bodies of so many bytes as fast as they are refused, and returns how many there were.
async fn forge(
    address: SocketAddr,
    source: u64,
    bytes: Option<usize>,
    end: Instant,
) -> Result<u64> {
    let Some(bytes) = bytes else {
        sleep_until(end).await;
        return Ok(0);
    };
    let (body, count) = (Bytes::from(vec![b' '; bytes]), Arc::new(AtomicU64::new(0)));
    let send = |_| {
        let (body, count) = (body.clone(), count.clone());
        async move {
            let mut connection = Connection::open(address, "").await?;
            while Instant::now() < end {
                let head = anonymous(Method::POST, &format!("/sources/{source}/receive"));
                let head = head
                    .header("x-webhook-signature", format!("sha256={:064x}", fastrand::u128(..)));
                let (status, _) = connection.send(head.body(Full::new(body.clone()))?).await?;
                ensure!(status == StatusCode::UNAUTHORIZED, "a forged request got {status}");
                count.fetch_add(1, Relaxed);
            }
            Ok(())
        }
    };
    over_connections(CONNECTIONS, send).await?;
    Ok(count.load(Relaxed))
}
