//! `hookgate serve` builds a gateway from the flags, runs it, and stops it cleanly.

mod announce;
mod connections;
mod http;
mod open_files;
mod socket;
mod telemetry;
mod tls;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ArgMatches;
use hookgate_gateway::{Config, Gateway, Limits, Retention, Traces};
use hookgate_webhook::Sender;
use tokio::{
    net::TcpListener,
    sync::{oneshot, watch},
    task::JoinSet,
};

use self::{
    connections::Connections, open_files::OpenFiles, telemetry::Telemetry, tls::Certificate,
};
use crate::{
    address_file::AddressFile,
    api::{self, App},
    keys,
    process::{
        self,
        signals::{self, Signal},
    },
    settings::ServeArgs,
    sso::Provider,
};

pub struct Server {
    gateway: Gateway,
    url: String,
    /// That of `--public-listen`.
    public_url: Option<String>,
    telemetry: Option<Telemetry>,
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
    announce::started(&args, server.url(), server.public_url.as_deref(), server.admin_key());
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
        let read_roots = |path: &std::path::PathBuf| {
            std::fs::read(path).with_context(|| format!("cannot read --ca-file {}", path.display()))
        };
        let roots = args.sending.ca_file.as_ref().map(read_roots).transpose()?;
        let sender = sender(args, roots.clone(), files.idle_connections)?;
        let roots = roots.unwrap_or_default();
        let (sso, telemetry) = (Provider::new(&args.sso, &roots)?, Telemetry::start(&roots)?);
        let pair = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
        let certificate = pair.map(|(chain, key)| Certificate::read(chain, key)).transpose()?;
        let tls = certificate.as_ref().map(Certificate::acceptor).transpose()?;
        let store = args.store.open().await?;
        let master_key = keys::master_key(&args.store, &store).await?;
        let admin_key = keys::admin_key(args.admin_key.as_deref(), &args.store.data_dir)?;

        let listener = http::bind(args.listen)?;
        let public_listener = args.public_listen.map(http::bind).transpose()?;
        let url_of = |listener: &TcpListener| {
            listener.local_addr().map(|address| local_url(address, certificate.as_deref(), args))
        };
        let (url, public_url) =
            (url_of(&listener)?, public_listener.as_ref().map(url_of).transpose()?);
        let seen_as = args.public_url.as_ref().or(public_url.as_ref()).unwrap_or(&url).clone();
        let attempts = args.limits.max_in_flight.min(files.attempts);
        let config =
            config(args, seen_as, attempts, telemetry.as_ref().map(|_| Traces::of_process()));
        keys::note_master_key_place(&args.store, &store).await?;
        let gateway = Gateway::start(config, store, sender, master_key, &admin_key)
            .await
            .map_err(|error| keys::explain_refusal(args, error))?;
        if !on_postgres {
            keys::remove_dead_admin_key(&admin_key, &args.store.data_dir);
        }

        let app = App::new(gateway.clone(), args.limits, files.connections, tls.is_some());
        let (stop, stopped) = watch::channel(());
        let mut listeners = JoinSet::new();
        if let Some(certificate) = certificate {
            let mut stopped = stopped.clone();
            listeners.spawn(async move {
                tokio::select! { () = certificate.keep_current() => {}, _ = stopped.changed() => {} }
                Ok(())
            });
        }
        let mut serve = |listener, routes| {
            let service = api::Service::new(routes, app.clone());
            let connections =
                Connections::new(service, tls.clone(), &args.limits, files.connections);
            listeners.spawn(http::serve(listener, connections, stopped.clone()));
        };
        serve(listener, api::all_routes(&app, &args.portal, sso));
        public_listener
            .into_iter()
            .for_each(|listener| serve(listener, api::public_routes(&app, &args.portal)));

        let address_file = (!on_postgres).then(|| AddressFile::write(&args.store.data_dir, &url));
        let address_file = address_file.transpose().unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot note the address in the data folder; commands will need --gateway");
            None
        });
        Ok(Self { gateway, url, public_url, telemetry, admin_key, address_file, stop, listeners })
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
        if let Some(telemetry) = self.telemetry {
            telemetry.stop().await;
        }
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
/// With TLS, it has a name that the certificate is valid for, if one is known.
fn local_url(address: SocketAddr, certificate: Option<&Certificate>, args: &ServeArgs) -> String {
    let host = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.to_string(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => "[::1]".into(),
        IpAddr::V4(own) => own.to_string(),
        IpAddr::V6(own) => format!("[{own}]"),
    };
    let Some(certificate) = certificate else { return format!("http://{host}:{}", address.port()) };
    let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
    let public = args.public_url.as_deref().and_then(|url| url::Url::parse(url).ok());
    let names = [
        Some(&*host),
        is_local.then_some("localhost"),
        public.as_ref().and_then(|url| url.host_str()),
    ];
    let name = names.into_iter().flatten().find(|name| certificate.is_valid_for(name));
    format!("https://{}:{}", name.unwrap_or(&host), address.port())
}

fn sender(
    ServeArgs { sending, limits, .. }: &ServeArgs,
    extra_roots: Option<Vec<u8>>,
    idle_connections: usize,
) -> Result<Sender> {
    let mut sender = Sender::builder()
        .max_idle_connections(idle_connections)
        .reply_limits(limits.reply_kept, limits.reply_read);
    if let Some(pem) = extra_roots {
        sender = sender.extra_roots_pem(pem);
    }
    if let Some(proxy) = &sending.egress_proxy {
        sender = sender.proxy(proxy);
    }
    sender.build().context("cannot set up sending")
}

fn config(
    args: &ServeArgs,
    public_url: String,
    in_flight: usize,
    traces: Option<Traces>,
) -> Config {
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
        retention: Retention {
            history: args.retention,
            payloads: args.payload_retention,
            audit: args.audit_retention,
        },
        traces,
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
            transform_processes: limits.transform_processes,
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
