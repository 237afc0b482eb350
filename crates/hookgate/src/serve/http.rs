//! Accepting connections until told to stop.

use std::{io, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, bail};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::watch,
};

use super::connections::Connections;

const BACKLOG: u32 = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// This many in a row, with no connection left to close, will not pass by themselves.
const MAX_FAILED_ACCEPTS: u32 = 50;

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || -> io::Result<_> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Returns when the sender of `stop` is dropped and the open requests are answered. Fails if it
/// can accept no connection at all.
pub async fn serve(
    listener: TcpListener,
    mut connections: Connections,
    mut stop: watch::Receiver<()>,
) -> Result<()> {
    tokio::select! {
        failure = accept(&listener, &mut connections) => return failure,
        _ = stop.changed() => {}
    }
    // Callers in the system's queue may have sent a whole request, which closing the port would lose.
    let listener = listener.into_std()?;
    for stream in listener.incoming().take(BACKLOG as usize).map_while(Result::ok) {
        if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream))
        {
            connections.add(stream);
        }
    }
    drop(listener);
    connections.finish().await;
    Ok(())
}

/// Returns only with an error.
async fn accept(listener: &TcpListener, connections: &mut Connections) -> Result<()> {
    let mut failures = 0;
    loop {
        let error = match listener.accept().await {
            Ok((stream, _)) => {
                failures = 0;
                connections.add(stream);
                connections.keep_to_limit().await;
                continue;
            }
            // That caller gave up while it was in the queue.
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
            Err(error) => error,
        };
        tracing::warn!(%error, "cannot accept a connection");
        if connections.count() > 0 {
            connections.evict_one().await;
        } else if failures < MAX_FAILED_ACCEPTS {
            failures += 1;
            tokio::time::sleep(ACCEPT_PAUSE).await;
        } else {
            let limit = rlimit::increase_nofile_limit(0)?;
            bail!("cannot accept any connection, under a limit of {limit} open files: {error}");
        }
    }
}
