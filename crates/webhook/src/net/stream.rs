//! The byte streams that connections run on, and opening one over TCP.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

/// How long an address has before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) async fn tcp(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Tries the addresses in order, without letting a silent one use up the deadline. If all fail,
/// the first failure is the one reported.
pub(super) async fn first_to_connect<T, F: Future<Output = io::Result<T>>>(
    addresses: &[IpAddr],
    connect: impl Fn(IpAddr) -> F,
) -> io::Result<T> {
    let mut untried = addresses.iter().copied();
    let mut racing = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        racing.extend(untried.next().map(&connect));
        let finished = match untried.len() {
            0 => Ok(racing.next().await),
            _ => tokio::time::timeout(HEAD_START, racing.next()).await,
        };
        match finished {
            Ok(Some(Ok(connected))) => return Ok(connected),
            Ok(Some(Err(error))) => first_error = first_error.or(Some(error)),
            Ok(None) => return Err(first_error.unwrap_or_else(|| io::Error::other("no address"))),
            Err(_head_start_over) => {}
        }
    }
}
