//! The baseline: a relay that accepts, signs and posts, and stores nothing.
//!
//! It is this program run again as a child, on the server's HTTP stack, sender and allocator, so that
//! the difference between the two is the cost of being durable.

use std::borrow::Cow;
use std::env;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use hookgate_webhook::{Destination, EgressPolicy, Envelope, Format, Outgoing, Sender, SigningKey};
use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::load::Subject;
use crate::process::Service;

pub const SETTINGS_VARIABLE: &str = "BENCH_RELAY";
const FORMAT: Format = Format::NextPdf;
/// An endpoint's default `max_concurrency`.
const POSTS_FOR_EACH_DESTINATION: usize = 64;
const QUEUE: usize = 1024;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    listen: SocketAddr,
    urls: Vec<String>,
    ca_pem: Option<String>,
}

/// Starts a relay that sends every message to each of `urls`.
pub async fn start(urls: Vec<String>, ca_pem: Option<String>) -> Result<(Service, Subject)> {
    let service = Service::start(|listen| {
        let mut command = Command::new(env::current_exe()?);
        command.env(SETTINGS_VARIABLE, serde_json::to_string(&Settings { listen, urls, ca_pem })?);
        Ok(command)
    })
    .await?;
    let nodes = vec![(service.address, service.pid())];
    Ok((service, Subject { name: "relay", key: "unchecked".into(), nodes, postmaster: None }))
}

struct Relay {
    sender: Sender,
    policy: EgressPolicy,
    keys: [SigningKey; 1],
    /// Each with its free slots.
    destinations: Vec<(Destination, Semaphore)>,
    /// Room for deliveries that are waiting or in flight. When it is full, publishers wait.
    queue: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct Publish<'a> {
    #[serde(borrow)]
    event_type: Cow<'a, str>,
    data: &'a RawValue,
}

#[derive(Serialize)]
struct Accepted {
    id: String,
}

pub async fn serve(settings: Settings) -> Result<()> {
    let slots = || Semaphore::new(POSTS_FOR_EACH_DESTINATION);
    let destinations = settings.urls.iter().map(|url| Ok((Destination::parse(url)?, slots())));
    let relay = Relay {
        sender: Sender::builder()
            .extra_roots_pem(settings.ca_pem.unwrap_or_default().into())
            .max_idle_connections(QUEUE)
            .build()?,
        policy: EgressPolicy::default().allow_http(true).allow_loopback(),
        keys: [SigningKey::new(FORMAT, &FORMAT.generate_secret())?],
        destinations: destinations.collect::<Result<_>>()?,
        queue: Arc::new(Semaphore::new(QUEUE)),
    };
    let routes = Router::new()
        .route("/readyz", get(StatusCode::OK))
        .route("/messages", post(publish))
        .with_state(Arc::new(relay));
    let listener = TcpListener::bind(settings.listen).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, routes).await?)
}

async fn publish(
    State(relay): State<Arc<Relay>>,
    request: Bytes,
) -> Result<(StatusCode, Json<Accepted>), StatusCode> {
    let message: Publish =
        serde_json::from_slice(&request).map_err(|_| StatusCode::UNPROCESSABLE_ENTITY)?;
    let (id, timestamp) = (random_id(), Timestamp::now());
    for index in 0..relay.destinations.len() {
        let room = relay.queue.clone().acquire_owned().await;
        let (delivery_id, event_type) = (random_id(), message.event_type.to_string());
        let body = FORMAT.body(&Envelope {
            delivery_id: &delivery_id,
            job_id: &id,
            event_type: &event_type,
            data: message.data.get().as_bytes(),
            timestamp,
            tenant_id: "default",
        });
        let relay = relay.clone();
        tokio::spawn(async move {
            let Relay { sender, policy, keys, destinations, .. } = &*relay;
            let (to, slots) = &destinations[index];
            let _held = (room, slots.acquire().await);
            let at = timestamp.as_second();
            let outgoing = Outgoing::new(to, FORMAT, keys, &delivery_id, &event_type, at, body);
            // A failure shows as a delivery that the receiver misses.
            let _attempt = sender.attempt(policy, outgoing).await;
        });
    }
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}
