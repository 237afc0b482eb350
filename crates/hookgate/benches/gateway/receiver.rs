//! The other end: an HTTP server that counts distinct deliveries.
//!
//! A delivery is known by the number in its data and the endpoint in its path, so a repeat cannot
//! make up for one that is missing.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::{Mutex, MutexGuard};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_rustls::TlsAcceptor;

use crate::load::Stamp;

/// The most endpoints that one message can be counted for: the bits of an entry in `Tally::seen`.
const MAX_FAN_OUT: u32 = u16::BITS;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Manner {
    pub tls: bool,
    pub delay: Duration,
    pub status: StatusCode,
    pub record_latency: bool,
}

#[derive(Default)]
pub struct Tally {
    pub distinct: u64,
    pub duplicates: u64,
    pub latencies: Vec<Duration>,
    last_arrival: Option<Instant>,
    seen: Vec<u16>,
}

pub struct Receiver {
    /// The root that a sender must trust, if this speaks TLS.
    pub ca_pem: Option<String>,
    address: SocketAddr,
    shared: Arc<Shared>,
    _serving: JoinSet<()>,
}

struct Shared {
    manner: Manner,
    tally: Mutex<Tally>,
}

impl Receiver {
    pub fn start(manner: Manner) -> Result<Self> {
        let socket = loopback_socket()?;
        let address = socket.local_addr()?;
        let listener = socket.listen(4096)?;
        let (ca_pem, tls) = manner.tls.then(certify).transpose()?.unzip();
        let shared = Arc::new(Shared { manner, tally: Mutex::default() });

        let (mut serving, state) = (JoinSet::new(), shared.clone());
        serving.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (stream, _) = listener.accept().await.expect("is `ulimit -n` too low?");
                let (state, tls) = (state.clone(), tls.clone());
                while connections.try_join_next().is_some() {}
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    match tls {
                        Some(tls) => state.converse(tls.accept(stream).await?).await,
                        None => state.converse(stream).await,
                    }
                });
            }
        });
        Ok(Self { ca_pem, address, shared, _serving: serving })
    }

    /// Where a message's `endpoint`th copy should go.
    pub fn url(&self, endpoint: u32) -> String {
        assert!(endpoint < MAX_FAN_OUT);
        let scheme = if self.ca_pem.is_some() { "https" } else { "http" };
        format!("{scheme}://{}/{endpoint}", self.address)
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.shared.tally.lock()
    }

    /// Waits for this many distinct deliveries, and returns when the last one came.
    pub async fn wait_for(&self, expected: u64) -> Result<Instant> {
        let started = Instant::now();
        loop {
            let (distinct, last) = {
                let tally = self.tally();
                (tally.distinct, tally.last_arrival.unwrap_or(started))
            };
            if distinct >= expected {
                return Ok(last);
            }
            let (missing, silence) = (expected - distinct, last.max(started).elapsed());
            ensure!(silence < LONGEST_SILENCE, "{missing} of {expected} deliveries never arrived");
            sleep(Duration::from_millis(10)).await;
        }
    }
}

impl Shared {
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let mut http = http1::Builder::new();
        Ok(http.auto_date_header(false).serve_connection(TokioIo::new(stream), service).await?)
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Empty<Bytes>> {
        let mut response = Response::default();
        *response.status_mut() = match self.count(request).await {
            Some(()) => self.manner.status,
            None => StatusCode::BAD_REQUEST,
        };
        if !self.manner.delay.is_zero() {
            sleep(self.manner.delay).await;
        }
        response
    }

    async fn count(&self, request: Request<Incoming>) -> Option<()> {
        let bit = 1u16.checked_shl(request.uri().path().strip_prefix('/')?.parse().ok()?)?;
        let stamp = Stamp::find(&request.into_body().collect().await.ok()?.to_bytes())?;
        let (now, index) = (Instant::now(), usize::try_from(stamp.number).ok()?);

        let mut tally = self.tally.lock();
        if tally.seen.len() <= index {
            tally.seen.resize(index + 1, 0);
        }
        if tally.seen[index] & bit != 0 {
            tally.duplicates += 1;
            return Some(());
        }
        tally.seen[index] |= bit;
        tally.distinct += 1;
        tally.last_arrival = Some(now);
        if self.manner.record_latency {
            tally.latencies.push(now - stamp.sent);
        }
        Some(())
    }
}

/// Holds a port. Until it listens, connections to it are refused.
pub fn loopback_socket() -> Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    Ok(socket)
}

/// A new CA's certificate, and an acceptor with one that it issued for 127.0.0.1.
fn certify() -> Result<(String, TlsAcceptor)> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "benchmark CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let key = KeyPair::generate()?;
    let leaf = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &authority)?;
    let config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![leaf.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok((authority.pem(), Arc::new(config).into()))
}
