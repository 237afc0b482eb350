//! The demo's story: a shop that tells its customers about orders, and hears from two providers.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Client, input, trigger::Target};

const PROVIDER_SECRET: &str = "whsec_demo";
const EVENT_TYPES: [&str; 5] =
    ["order.created", "order.shipped", "invoice.paid", "invoice.overdue", "customer.updated"];
const PROVIDERS: [(&str, [&str; 2]); 2] = [
    ("stripe", ["payment_intent.succeeded", "charge.refunded"]),
    ("github", ["push", "pull_request"]),
];
/// The first rounds do not pause, so that the console has something to show at once.
const OPENING_ROUNDS: usize = 30;

pub struct Traffic {
    shop: Client,
    customer: Client,
    sources: Vec<(Target, [&'static str; 2])>,
}

impl Traffic {
    pub async fn set_up(gateway: &str, key: &str, receivers: &str) -> Result<Self> {
        let shop = Client::new(input::url(gateway)?, key, "default")?;
        let customer = Client::new(input::url(gateway)?, key, "acme")?;
        shop.post("tenants").fields(json!({ "id": "acme", "name": "Acme Ltd" })).record().await?;

        let add = async |client: &Client, id: &str, manner: &str, mut endpoint: Value| {
            endpoint["id"] = id.into();
            endpoint["url"] = format!("{receivers}/{manner}").into();
            client.post("endpoints").fields(endpoint).record().await
        };
        let about =
            |description, events: &[&str]| json!({ "description": description, "events": events });
        add(&shop, "billing", "healthy", about("Always answers", &["invoice.*"])).await?;
        add(&shop, "warehouse", "flaky", about("Fails one time in three", &["order.*"])).await?;
        add(&shop, "analytics", "slow", about("Takes its time", &[])).await?;
        add(&shop, "legacy-erp", "down", about("Is down", &["order.shipped"])).await?;
        let moved = about("Has moved: fix its URL, then replay", &["customer.*"]);
        add(&shop, "crm", "moved", moved).await?;
        add(&customer, "acme-hooks", "flaky", json!({ "format": "standard" })).await?;

        let mut sources = Vec::new();
        for (provider, event_types) in PROVIDERS {
            let source =
                json!({ "name": provider, "provider": provider, "secret": PROVIDER_SECRET });
            let source = shop.post("sources").fields(source).record().await?;
            let forwarding = json!({ "source_id": source.get::<i64>("id") });
            add(&shop, &format!("{provider}-handler"), "healthy", forwarding).await?;
            sources.push((Target::of_source(&source)?, event_types));
        }
        Ok(Self { shop, customer, sources })
    }

    /// Returns only when a request fails.
    pub async fn run(&self) -> Result<()> {
        for round in 0.. {
            let publisher = if round % 7 == 6 { &self.customer } else { &self.shop };
            publisher.post("messages").fields(message(round)).record().await?;
            if round % 3 == 0 {
                let (source, event_types) = &self.sources[round % self.sources.len()];
                let secret = if round % 27 == 0 { "whsec_outdated" } else { PROVIDER_SECRET };
                source.send(&self.shop.http, secret, fastrand::choice(*event_types), None).await?;
            }
            if round >= OPENING_ROUNDS {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(100..900))).await;
            }
        }
        Ok(())
    }
}

fn message(round: usize) -> Value {
    let order = format!("order-{}", 1000 + round / EVENT_TYPES.len());
    json!({
        "event_type": EVENT_TYPES[round % EVENT_TYPES.len()],
        "job_id": order,
        "data": {
            "order": order,
            "amount": fastrand::u32(500..50_000),
            "currency": fastrand::choice(["eur", "usd", "gbp"]),
        },
    })
}
