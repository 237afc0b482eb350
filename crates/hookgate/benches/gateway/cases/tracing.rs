//! What it costs to export every span.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use axum::extract::DefaultBodyLimit;
use axum::{Router, routing::post};
use bytes::Bytes;
use serde_json::json;
use tokio::task::JoinSet;

use super::Round;
use crate::gateway::Gateway;
use crate::receiver::{Manner, Receiver, loopback_socket};
use crate::report::Figure;

impl Round<'_> {
    pub(super) async fn tracing(&mut self) -> Result<Vec<Figure>> {
        let (listener, exported) = (loopback_socket()?.listen(64)?, Arc::new(AtomicUsize::new(0)));
        let (address, count) = (listener.local_addr()?, exported.clone());
        // An empty reply is OTLP's success.
        let collect = async move |spans: Bytes| _ = count.fetch_add(spans.len(), Relaxed);
        let collector =
            Router::new().route("/v1/traces", post(collect)).layer(DefaultBodyLimit::disable());
        let mut serving = JoinSet::new();
        serving.spawn(axum::serve(listener, collector).into_future());

        let receiver = Receiver::start(Manner::default())?;
        let mut gateway = Gateway::start(self.options, &[]).await?;
        gateway.nodes.remove(0).stop().await?;
        gateway.variables.push(("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}")));
        gateway.add_node().await?;
        gateway.add_endpoint(json!({ "url": receiver.url(0) })).await?;
        let measured = self.load().deliver(&gateway.subject().await?, &receiver).await?;
        // A clean stop sends the spans that are still waiting.
        gateway.nodes.remove(0).stop().await?;
        drop(gateway);

        let bytes = exported.load(Relaxed) as f64;
        ensure!(bytes > 0.0, "the collector got no spans");
        let mut figures = self.beside_plain(&measured, None).await?;
        // A server that drops spans to keep up would look cheap without this.
        figures.push(Figure::new("spans for each message", bytes / measured.count as f64, "bytes"));
        Ok(figures)
    }
}
