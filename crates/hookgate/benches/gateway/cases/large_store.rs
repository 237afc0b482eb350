//! Throughput and lists on a store that is already large.
//!
//! A filter is at its slowest when little matches, so the store starts with a few rare things, and
//! each filter is tried with a common value and with a rare or absent one.

use anyhow::{Context, Result};
use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Round;
use super::throughput::compare;
use crate::client::Connection;
use crate::gateway::Gateway;
use crate::load::{EVENT_TYPE, Load, Shape, Stamp, tenant_name};
use crate::receiver::{Manner, Receiver};
use crate::report::{Figure, Target};

const MESSAGES: u64 = 2_000_000;
const EVENTS: u64 = 200_000;
/// The fill waits for its deliveries this many times, so that the queue stays short.
const INSTALMENTS: u64 = 20;

const LISTS: &[&str] = &[
    "/messages",
    "/messages?event_type={common}",
    "/messages?event_type=rare",
    "/messages?job_id=job-0",
    "/messages?job_id=absent",
    "/messages?since={middle}",
    "/messages?until={middle}",
    "/deliveries",
    "/deliveries?status=pending",
    "/deliveries?status=succeeded",
    "/deliveries?status=dead",
    "/deliveries?status=cancelled",
    "/deliveries?endpoint_id=busy",
    "/deliveries?endpoint_id=refusing",
    "/deliveries?endpoint_id=busy&status=dead",
    "/deliveries?message_id={message}",
    "/deliveries?event_type={common}",
    "/deliveries?event_type=rare",
    "/deliveries?since={middle}",
    "/deliveries?until={middle}",
    "/dead-letters",
    "/dead-letters?endpoint_id=refusing",
    "/dead-letters?replayed=false",
    "/dead-letters?replayed=true",
    "/events",
    "/events?source_id={source}",
    "/events?event_id=absent",
    "/events?event_type={common}",
    "/events?event_type=absent",
    "/events?since={middle}",
    "/events?until={middle}",
    "/sources/{source}/events?limit=100",
    "/sources/{source}/rejections",
    "/sources",
    "/endpoints",
    "/endpoints?active=false",
    "/endpoints?troubled=true",
    "/endpoints?source_id={source}",
    "/tenants",
    "/keys",
];

impl Round<'_> {
    pub(super) async fn large_store(&mut self) -> Result<Vec<Figure>> {
        let receiver = Receiver::start(Manner::default())?;
        let gateway = Gateway::start(self.options, &[]).await?;
        let subject = gateway.subject().await?;
        let rare_message = add_rare_things(&gateway).await?;
        let busy = json!({ "id": "busy", "url": receiver.url(0), "events": [EVENT_TYPE] });
        gateway.add_endpoint(busy).await?;
        let source = gateway.add_source().await?;

        let messages = self.options.count(MESSAGES / INSTALMENTS);
        let events = Load::new(self.options.count(EVENTS / INSTALMENTS));
        let mut middle = Timestamp::now();
        for instalment in 0..INSTALMENTS {
            if instalment == INSTALMENTS / 2 {
                middle = Timestamp::now();
            }
            let load = Load { first: instalment * messages, ..Load::bulk(messages) };
            load.deliver(&subject, &receiver).await?;
            Load { shape: Shape::Inbound(source), ..events }.publish(&subject).await?;
        }

        let (relay, (empty, _)) = (self.relay().await?, self.plain().await?);
        let load = Load { first: INSTALMENTS * messages, ..self.load() };
        let large = load.deliver(&subject, &receiver).await?;
        let mut figures = compare(&relay, &large, None);
        let share = Figure::percent("share of that", large.rate(), empty.rate());
        figures
            .extend([empty.figure("Hookgate, empty store"), share.target(Target::AtLeast(80.0))]);

        let mut admin = gateway.admin().await?;
        for list in LISTS {
            let path = list
                .replace("{common}", EVENT_TYPE)
                .replace("{middle}", &format!("{middle:.3}"))
                .replace("{message}", &rare_message)
                .replace("{source}", &source.to_string());
            figures.push(slowest_first_page(&mut admin, list, &path).await?);
        }
        let overview = median_ms(&mut admin, "*", "/overview?window=7d").await?;
        figures.push(Figure::new("/overview?window=7d", overview, "ms"));
        Ok(figures)
    }
}

/// Adds a tenant without traffic, and a few dead letters. Returns the id of one's message.
async fn add_rare_things(gateway: &Gateway<'_>) -> Result<String> {
    const DEAD_LETTERS: u64 = 10;
    let refusing =
        Receiver::start(Manner { status: StatusCode::BAD_REQUEST, ..Manner::default() })?;
    gateway.add_tenants(1, 1, &refusing.url(0)).await?;
    let endpoint = json!({ "id": "refusing", "url": refusing.url(0), "events": ["rare"] });
    gateway.add_endpoint(endpoint).await?;

    let mut admin = gateway.admin().await?;
    let mut reply = json!(null);
    for number in 0..DEAD_LETTERS {
        let data = Stamp { number, sent: Instant::now() }.to_string();
        let data: Value = serde_json::from_str(&data)?;
        // A `Value` sorts its keys, and the receiver looks for the stamp at the start.
        let message = json!({ "event_type": "rare", "data": { "stamp": data["stamp"] } });
        reply = admin.post("default", "/messages", message).await?;
    }
    refusing.wait_for(DEAD_LETTERS).await?;
    Ok(reply["id"].as_str().context("no id in the reply")?.to_owned())
}

/// Tries both orders for the busy tenant, for all tenants, and for one that has nothing.
async fn slowest_first_page(admin: &mut Connection, label: &str, path: &str) -> Result<Figure> {
    let quiet = tenant_name(0);
    // A source in the path is the busy tenant's, and a 404 for another.
    let owned = label.starts_with("/sources/");
    let tenants: &[&str] = if owned { &["default"] } else { &["default", "*", &quiet] };
    let separator = if path.contains('?') { '&' } else { '?' };

    let (mut slowest, mut notes) = (0.0, Vec::new());
    for tenant in tenants {
        let asc = median_ms(admin, tenant, &format!("{path}{separator}order=asc")).await?;
        let desc = median_ms(admin, tenant, &format!("{path}{separator}order=desc")).await?;
        slowest = asc.max(desc).max(slowest);
        notes.push(format!("{tenant} {asc:.1}/{desc:.1}"));
    }
    let note = format!("asc/desc: {}", notes.join(", "));
    Ok(Figure::new(label, slowest, "ms").target(Target::AtMost(20.0)).note(note))
}

async fn median_ms(admin: &mut Connection, tenant: &str, path: &str) -> Result<f64> {
    let mut times = [0.0; 3];
    for time in &mut times {
        let started = Instant::now();
        admin.get(tenant, path).await?;
        *time = started.elapsed().as_secs_f64() * 1000.0;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[1])
}
