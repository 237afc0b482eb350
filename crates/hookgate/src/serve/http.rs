//! Accepting connections, within limits, until told to stop.

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{Semaphore, watch},
};

use crate::{api::Service, settings::LimitArgs};

/// Also bounds a request's headers.
const READ_BUFFER: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || -> io::Result<_> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Returns when the sender of `stop` is dropped and the open requests are answered.
pub async fn serve(
    listener: TcpListener,
    service: Service,
    limits: LimitArgs,
    max_connections: usize,
    mut stop: watch::Receiver<()>,
) {
    let slots = Arc::new(Semaphore::new(max_connections));
    loop {
        let next = async { (slots.clone().acquire_owned().await, listener.accept().await) };
        let (slot, accepted) = tokio::select! {
            next = next => next,
            _ = stop.changed() => break,
        };
        match accepted {
            Ok((stream, _)) => {
                let connection =
                    connection(stream, service.clone(), limits.header_timeout, stop.clone());
                tokio::spawn(async move { (connection.await, slot) });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ =
        tokio::time::timeout(limits.body_timeout, slots.acquire_many(max_connections as u32)).await;
}

async fn connection(
    mut stream: TcpStream,
    service: Service,
    header_timeout: Duration,
    mut stop: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let mut stopping = pin!(stop.changed());
    {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(header_timeout).max_buf_size(READ_BUFFER);
        let mut serving = pin!(http.serve_connection(
            TokioIo::new(&mut stream),
            service_fn(|request| service.call(request))
        ));
        tokio::select! {
            biased;
            served = &mut serving => if served.is_err() { return },
            _ = &mut stopping => {
                serving.as_mut().graceful_shutdown();
                return drop(serving.await);
            }
        }
    }
    // Closing with a refused body unread would reset the connection, and the caller might never see why.
    let _ =
        tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
