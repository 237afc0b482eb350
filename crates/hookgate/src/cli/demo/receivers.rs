//! The demo's receivers: one path for each way that real ones behave.

use std::time::Duration;

use anyhow::Result;
use axum::{Router, extract::Path, routing::post};
use bytes::Bytes;
use http::StatusCode;
use tokio::net::TcpListener;

/// Returns their common address. They end with the program.
pub async fn start() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(
        axum::serve(listener, Router::new().route("/{manner}", post(reply))).into_future(),
    );
    Ok(url)
}

async fn reply(Path(manner): Path<String>, _body: Bytes) -> (StatusCode, &'static str) {
    let delay = if manner == "slow" { 300..1500 } else { 5..90 };
    tokio::time::sleep(Duration::from_millis(fastrand::u64(delay))).await;
    match manner.as_str() {
        "flaky" if fastrand::u8(..3) == 0 => (StatusCode::BAD_GATEWAY, "upstream connection reset"),
        "down" => (StatusCode::SERVICE_UNAVAILABLE, "down for maintenance"),
        "moved" => (StatusCode::NOT_FOUND, "no such route; try /healthy"),
        _ => (StatusCode::OK, r#"{"received":true}"#),
    }
}
