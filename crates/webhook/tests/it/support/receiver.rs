//! A receiver on loopback that works in raw bytes, so that it can misbehave and see letter case.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::offline::line;

pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// What to do with a request. The last act of a script repeats.
#[derive(Clone)]
pub enum Act {
    /// Writes this and keeps the connection open.
    Say(Vec<u8>),
    SayAndClose(&'static str),
    EndlessBody,
}

impl Act {
    pub fn say(reply: impl Into<Vec<u8>>) -> Self {
        Self::Say(reply.into())
    }
}

#[derive(Default)]
pub struct Seen {
    pub heads: Vec<String>,
    pub bodies: Vec<Vec<u8>>,
    pub opened: usize,
    pub closed: usize,
}

pub struct Receiver {
    pub address: SocketAddr,
    scheme: &'static str,
    seen: Arc<Mutex<Seen>>,
}

impl Receiver {
    pub async fn ok() -> Self {
        Self::start([Act::say(OK)]).await
    }

    pub async fn start(script: impl Into<Vec<Act>>) -> Self {
        Self::serve(script.into(), None).await
    }

    pub async fn serve(script: Vec<Act>, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let receiver =
            Self { address: listener.local_addr().unwrap(), scheme, seen: Arc::default() };
        let seen = receiver.seen.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (script, seen, tls) = (script.clone(), seen.clone(), tls.clone());
                seen.lock().opened += 1;
                tokio::spawn(async move {
                    let _ended = match tls {
                        Some(tls) => {
                            async { converse(tls.accept(stream).await?, &script, &seen).await }
                                .await
                        }
                        None => converse(stream, &script, &seen).await,
                    };
                    seen.lock().closed += 1;
                });
            }
        });
        receiver
    }

    pub fn url(&self) -> String {
        self.url_on("receiver.test")
    }

    pub fn url_on(&self, host: &str) -> String {
        format!("{}://{host}:{}/hook", self.scheme, self.address.port())
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock()
    }

    /// Connections opened, and requests received.
    pub fn counts(&self) -> (usize, usize) {
        let seen = self.seen();
        (seen.opened, seen.heads.len())
    }
}

pub async fn read_head(stream: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    script: &[Act],
    seen: &Mutex<Seen>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head = read_head(&mut stream).await?;
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        stream.read_exact(&mut body).await?;
        let act = {
            let mut seen = seen.lock();
            seen.heads.push(head);
            seen.bodies.push(body);
            line(script, seen.heads.len() - 1)
        };
        match act {
            Act::Say(reply) => stream.write_all(&reply).await?,
            Act::SayAndClose(reply) => return stream.write_all(reply.as_bytes()).await,
            Act::EndlessBody => {
                stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n").await?;
                let chunk = format!("400\r\n{}\r\n", "x".repeat(0x400));
                loop {
                    stream.write_all(chunk.as_bytes()).await?;
                }
            }
        }
        stream.flush().await?;
    }
}
