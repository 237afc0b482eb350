//! How many a second, beside the relay.

use std::fs;

use anyhow::Result;
use serde_json::json;
use tempfile::NamedTempFile;

use super::{MESSAGES, Round};
use crate::gateway::Gateway;
use crate::load::{LARGE_BYTES, Load, Measurement, Shape};
use crate::receiver::{Manner, Receiver};
use crate::relay;
use crate::report::{Figure, Target};

impl Round<'_> {
    pub(super) async fn throughput(&mut self) -> Result<Vec<Figure>> {
        let (relay, (plain, _)) = (self.relay().await?, self.plain().await?);
        Ok(compare(&relay, &plain, Some(self.plain_target())))
    }

    pub(super) async fn tenants(&mut self) -> Result<Vec<Figure>> {
        let relay = self.relay().await?;
        let tenants = self.options.count(1000);
        let receiver = Receiver::start(Manner::default())?;
        let gateway = Gateway::start(self.options, &[]).await?;
        gateway.add_tenants(tenants, 1, &receiver.url(0)).await?;
        let load = Load { tenants: Some(tenants), ..self.load() };
        let measured = load.deliver(&gateway.subject().await?, &receiver).await?;
        let target = self.on_sqlite(Target::AtLeast(60.0)).or(Some(Target::AtLeast(35.0)));
        Ok(compare(&relay, &measured, target))
    }

    pub(super) async fn inbound(&mut self) -> Result<Vec<Figure>> {
        let relay = self.relay().await?;
        let gateway = Gateway::start(self.options, &[]).await?;
        let load = Load { shape: Shape::Inbound(gateway.add_source().await?), ..self.load() };
        let measured = load.publish(&gateway.subject().await?).await?;
        Ok(compare(&relay, &measured, self.on_sqlite(Target::AtLeast(50.0))))
    }

    pub(super) async fn forwarding(&mut self) -> Result<Vec<Figure>> {
        let relay = self.relay().await?;
        let receiver = Receiver::start(Manner::default())?;
        let gateway = Gateway::start(self.options, &[]).await?;
        let source = gateway.add_source().await?;
        gateway.add_endpoint(json!({ "url": receiver.url(0), "source_id": source })).await?;
        let load = Load { shape: Shape::Inbound(source), ..self.load() };
        Ok(compare(&relay, &load.deliver(&gateway.subject().await?, &receiver).await?, None))
    }

    /// Another way to publish, with a target in percent of the plain way.
    pub(super) async fn variant(
        &mut self,
        shape: Shape,
        target: Option<Target>,
    ) -> Result<Vec<Figure>> {
        let (measured, _) = self.through_hookgate(Load { shape, ..self.load() }, false).await?;
        self.beside_plain(&measured, target).await
    }

    pub(super) async fn transform(&mut self) -> Result<Vec<Figure>> {
        const SCRIPT: &str = "function handler(webhook) {
            webhook.payload = { text: `Paid: ${webhook.payload.total}`, order: webhook.payload };
            return webhook;
        }";
        let receiver = Receiver::start(Manner::default())?;
        let gateway = Gateway::start(self.options, &[]).await?;
        gateway.add_endpoint(json!({ "url": receiver.url(0), "transform": SCRIPT })).await?;
        let measured = self.load().deliver(&gateway.subject().await?, &receiver).await?;
        drop(gateway);
        self.beside_plain(&measured, Some(Target::AtLeast(50.0))).await
    }

    /// `target` is in percent of the plain rate.
    pub(super) async fn beside_plain(
        &mut self,
        measured: &Measurement,
        target: Option<Target>,
    ) -> Result<Vec<Figure>> {
        let (relay, (plain, _)) = (self.relay().await?, self.plain().await?);
        let mut figures = compare(&relay, measured, None);
        let share = Figure::percent("share of that", measured.rate(), plain.rate());
        figures.extend([plain.figure("Hookgate, plain publishes"), share.target(target)]);
        Ok(figures)
    }

    /// A job that the relay is given too.
    pub(super) async fn same_job(&self, tls: bool, fan_out: u32) -> Result<Vec<Figure>> {
        let messages = self.options.count(MESSAGES / u64::from(fan_out));
        let load = Load { fan_out, ..Load::new(messages) };
        let relay = through_relay(load, tls).await?;
        Ok(compare(&relay, &self.through_hookgate(load, tls).await?.0, None))
    }

    pub(super) async fn disk(&mut self) -> Result<Vec<Figure>> {
        let (plain, bytes) = self.plain().await?;
        let each = bytes as f64 / plain.count as f64;
        let large = Load { shape: Shape::Large, ..Load::new(self.options.count(MESSAGES / 10)) };
        let (measured, bytes) = self.through_hookgate(large, false).await?;
        let data = measured.count as f64 * LARGE_BYTES as f64;
        Ok(vec![
            Figure::new("1 KiB of data, its delivery and its attempt", each, "bytes"),
            Figure::percent("the same for 9 kB, as a share of the data", bytes as f64, data)
                .target(self.on_sqlite(Target::AtMost(40.0))),
        ])
    }

    pub(super) fn load(&self) -> Load {
        Load::new(self.options.count(MESSAGES))
    }

    pub(super) async fn relay(&mut self) -> Result<Measurement> {
        let relay = match self.relay.take() {
            Some(known) => known,
            None => through_relay(self.load(), false).await?,
        };
        Ok(self.relay.insert(relay).clone())
    }

    pub(super) async fn plain(&mut self) -> Result<(Measurement, u64)> {
        let plain = match self.plain.take() {
            Some(known) => known,
            None => self.through_hookgate(self.load(), false).await?,
        };
        Ok(self.plain.insert(plain).clone())
    }

    /// Also returns the bytes on disk once the server has stopped.
    async fn through_hookgate(&self, load: Load, tls: bool) -> Result<(Measurement, u64)> {
        let receiver = Receiver::start(Manner { tls, ..Manner::default() })?;
        let ca_file = NamedTempFile::new()?;
        fs::write(&ca_file, receiver.ca_pem.as_deref().unwrap_or_default())?;
        let trust = format!("--ca-file={}", ca_file.path().display());

        let mut gateway = Gateway::start(self.options, tls.then_some(&*trust).as_slice()).await?;
        for endpoint in 0..load.fan_out {
            gateway.add_endpoint(json!({ "url": receiver.url(endpoint) })).await?;
        }
        let measured = load.deliver(&gateway.subject().await?, &receiver).await?;
        gateway.nodes.remove(0).stop().await?;
        Ok((measured, gateway.bytes_on_disk().await?))
    }
}

pub async fn through_relay(load: Load, tls: bool) -> Result<Measurement> {
    let receiver = Receiver::start(Manner { tls, ..Manner::default() })?;
    let urls = (0..load.fan_out).map(|endpoint| receiver.url(endpoint)).collect();
    let (_relay, subject) = relay::start(urls, receiver.ca_pem.clone()).await?;
    load.deliver(&subject, &receiver).await
}

pub fn compare(relay: &Measurement, hookgate: &Measurement, target: Option<Target>) -> Vec<Figure> {
    vec![
        relay.figure("relay"),
        hookgate.figure("Hookgate"),
        Figure::percent("share of the relay", hookgate.rate(), relay.rate()).target(target),
    ]
}
