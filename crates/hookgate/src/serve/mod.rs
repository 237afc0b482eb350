//! `hookgate serve` builds a gateway from the flags, runs it, and stops it cleanly.

mod announce;
mod connections;
mod http;
mod open_files;
mod socket;

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ArgMatches;
use hookgate_gateway::{Config, Gateway, Limits};
use hookgate_webhook::Sender;
use tokio::{
    net::TcpListener,
    sync::{oneshot, watch},
    task::JoinSet,
};

use self::{connections::Connections, open_files::OpenFiles};
use crate::{
    address_file::AddressFile,
    api::{self, App},
    keys,
    process::{
        self,
        signals::{self, Signal},
    },
    settings::ServeArgs,
};

pub struct Server {
    gateway: Gateway,
    url: String,
    public_address: Option<SocketAddr>,
    admin_key: String,
    address_file: Option<AddressFile>,
    stop: watch::Sender<()>,
    listeners: JoinSet<Result<()>>,
}

/// Comes before the runtime is built, which already needs open files.
pub fn prepare(args: &mut ServeArgs, given: &ArgMatches) -> Result<()> {
    announce::start_logging(args);
    let files = OpenFiles::share_out(args)?;
    args.fit(given, files.limit, files.attempts)
}

pub async fn run(args: ServeArgs) -> Result<()> {
    let mut stop = stop_signal()?;
    let server = tokio::select! {
        server = Server::start(&args) => server?,
        _ = &mut stop => return Ok(()),
    };
    announce::started(&args, server.url(), server.public_address, server.admin_key());
    server.run_until(async { _ = stop.await }).await
}

impl Server {
    pub async fn start(args: &ServeArgs) -> Result<Self> {
        let on_postgres = args.store.database_url.is_some();
        let has_keys = args.admin_key.is_some() && args.store.master_key.is_some();
        ensure!(
            has_keys || !on_postgres,
            "with --database-url, give --admin-key and --master-key too, the same on every node"
        );
        let files = OpenFiles::share_out(args)?;
        let sender = sender(args, files.idle_connections)?;
        let store = args.store.open().await?;
        let master_key = keys::master_key(&args.store, &store).await?;
        let admin_key = keys::admin_key(args.admin_key.as_deref(), &args.store.data_dir)?;

        let listener = http::bind(args.listen)?;
        let public_listener = args.public_listen.map(http::bind).transpose()?;
        let url = local_url(listener.local_addr()?);
        let public_address = public_listener.as_ref().map(TcpListener::local_addr).transpose()?;
        let public_url = args.public_url.clone().or(public_address.map(local_url));
        let attempts = args.limits.max_in_flight.min(files.attempts);
        let config = config(args, public_url.unwrap_or(url.clone()), attempts);
        keys::note_master_key_place(&args.store, &store).await?;
        let gateway = Gateway::start(config, store, sender, master_key, &admin_key)
            .await
            .map_err(|error| keys::explain_refusal(args, error))?;
        if !on_postgres {
            keys::remove_dead_admin_key(&admin_key, &args.store.data_dir);
        }

        let app = App::new(gateway.clone(), args.limits, files.connections);
        let (stop, stopped) = watch::channel(());
        let mut listeners = JoinSet::new();
        let mut serve = |listener, routes| {
            let service = api::Service::new(routes, app.clone());
            let connections = Connections::new(service, &args.limits, files.connections);
            listeners.spawn(http::serve(listener, connections, stopped.clone()));
        };
        serve(listener, api::all_routes(&app, &args.portal));
        public_listener
            .into_iter()
            .for_each(|listener| serve(listener, api::public_routes(&app, &args.portal)));

        let address_file = (!on_postgres).then(|| AddressFile::write(&args.store.data_dir, &url));
        let address_file = address_file.transpose().unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot note the address in the data folder; commands will need --gateway");
            None
        });
        Ok(Self { gateway, url, public_address, admin_key, address_file, stop, listeners })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn admin_key(&self) -> &str {
        &self.admin_key
    }

    /// Then stops accepting, and finishes the requests and attempts in flight.
    ///
    /// Fails at once if a part of the server has. The store is safe at any moment, and waiting for
    /// a broken part could take for ever.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            () = stop => {}
            error = failure(&self.gateway, &mut self.listeners) => {
                tracing::error!(%error, "the server cannot go on");
                return Err(error);
            }
        }
        tracing::info!("stopping: finishing what is in flight");
        drop(self.address_file);
        drop(self.stop);
        self.gateway.wind_down();
        self.listeners.join_all().await;
        self.gateway.stop().await;
        tracing::info!("stopped");
        Ok(())
    }
}

async fn failure(gateway: &Gateway, listeners: &mut JoinSet<Result<()>>) -> anyhow::Error {
    tokio::select! {
        error = gateway.failed() => error.into(),
        Some(ended) = listeners.join_next() => match ended {
            Ok(Err(error)) => error,
            Ok(Ok(())) => anyhow!("a listener has stopped accepting connections"),
            Err(panic) => anyhow!("a listener has failed: {panic}"),
        },
    }
}

fn stop_signal() -> Result<oneshot::Receiver<()>> {
    let (stop, stopped) = oneshot::channel();
    let mut stop = Some(stop);
    signals::on_each(move |signal| match stop.take() {
        Some(stop) => _ = stop.send(()),
        // Whoever presses Ctrl-C again does not want to wait; the store is safe at any moment.
        None if signal == Signal::Interrupt => process::exit(process::INTERRUPTED),
        None => {}
    })?;
    Ok(stopped)
}

/// An address that this machine can call, even if the server listens on all of them.
fn local_url(address: SocketAddr) -> String {
    match address {
        SocketAddr::V4(v4) if v4.ip().is_unspecified() => format!("http://127.0.0.1:{}", v4.port()),
        SocketAddr::V6(v6) if v6.ip().is_unspecified() => format!("http://[::1]:{}", v6.port()),
        _ => format!("http://{address}"),
    }
}

fn sender(
    ServeArgs { sending, limits, .. }: &ServeArgs,
    idle_connections: usize,
) -> Result<Sender> {
    let mut sender = Sender::builder()
        .max_idle_connections(idle_connections)
        .reply_limits(limits.reply_kept, limits.reply_read);
    if let Some(path) = &sending.ca_file {
        sender = sender.extra_roots_pem(
            std::fs::read(path)
                .with_context(|| format!("cannot read --ca-file {}", path.display()))?,
        );
    }
    if let Some(proxy) = &sending.egress_proxy {
        sender = sender.proxy(proxy);
    }
    sender.build().context("cannot set up sending")
}

fn config(args: &ServeArgs, public_url: String, in_flight: usize) -> Config {
    let ServeArgs { sending, limits, .. } = args;
    Config {
        public_url,
        admin_key_is_generated: args.admin_key.is_none(),
        allow_http: sending.allow_http || sending.dev,
        allow_loopback: sending.dev,
        egress_allow: sending.egress_allow.clone(),
        header_prefix: sending.header_prefix.clone(),
        default_retry: sending.default_retry.clone(),
        default_retry_on: sending.default_retry_on,
        default_format: sending.default_format,
        validate_messages: sending.validate_messages,
        portal_transforms: args.portal.portal_transforms,
        retention: args.retention,
        held_bytes: args.held_size,
        held_for: args.held_for,
        lease: args.lease,
        limits: Limits {
            publish_bytes: limits.max_publish_size,
            batch_messages: limits.max_batch,
            fan_out: limits.max_fan_out,
            name_bytes: limits.max_name_size,
            url_bytes: limits.max_url_size,
            endpoint_field_bytes: limits.max_endpoint_field_size,
            schema_bytes: limits.max_schema_size,
            event_types: limits.max_event_types,
            transform_bytes: limits.max_transform_size,
            transform_time: limits.transform_time,
            transform_memory: limits.transform_memory,
            transform_stack: limits.transform_stack,
            transform_threads: limits.transform_threads,
            inbound_bytes: limits.max_inbound_size,
            inbound_nesting: limits.max_inbound_nesting,
            active_endpoints: limits.max_endpoints,
            running_tasks: limits.max_running_tasks,
            stored_endpoints: limits.max_stored_endpoints,
            in_flight,
            in_flight_per_tenant: limits.max_in_flight_per_tenant,
            breaker_failures: limits.breaker_failures as i64,
            disable_after: limits.disable_after,
        },
    }
}
