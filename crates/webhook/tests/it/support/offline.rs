//! A resolver and a transport that follow a script, whose last line repeats.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hookgate_webhook::http::{Request, Response};
use hookgate_webhook::{Resolver, Transport, bytes::Bytes};
use parking_lot::Mutex;
use tokio::time::Instant;

pub fn line<T: Clone>(script: &[T], number: usize) -> T {
    script[number.min(script.len() - 1)].clone()
}

#[derive(Clone)]
pub struct Dns {
    script: Vec<Vec<String>>,
    pub asked: Arc<Mutex<Vec<String>>>,
}

impl Dns {
    /// Each line is a list of addresses, or `fail` or `stall`.
    pub fn script(script: &[&[&str]]) -> Self {
        let script = script.iter().map(|line| line.iter().map(|ip| ip.to_string()).collect());
        Self { script: script.collect(), asked: Arc::default() }
    }

    pub fn always(answers: &[&str]) -> Self {
        Self::script(&[answers])
    }
}

impl Resolver for Dns {
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let answers = line(&self.script, self.asked.lock().len());
        self.asked.lock().push(host.to_owned());
        match answers.first().map(String::as_str) {
            Some("fail") => Err(io::Error::other("server failure")),
            Some("stall") => std::future::pending().await,
            _ => Ok(answers.iter().map(|ip| ip.parse().unwrap()).collect()),
        }
    }
}

#[derive(Clone)]
pub struct Sent {
    pub request: Request<Bytes>,
    pub addresses: Vec<SocketAddr>,
    pub at: Instant,
}

impl Sent {
    pub fn header(&self, name: &str) -> &str {
        self.request.headers()[name].to_str().unwrap()
    }
}

#[derive(Clone)]
pub struct Recorder {
    statuses: Vec<u16>,
    sent: Arc<Mutex<Vec<Sent>>>,
}

impl Recorder {
    pub const BROKEN: u16 = 0;
    pub const STALL: u16 = 1;

    pub fn answering(statuses: &[u16]) -> Self {
        Self { statuses: statuses.to_vec(), sent: Arc::default() }
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.sent.lock().clone()
    }
}

impl Transport for Recorder {
    async fn send(
        &self,
        request: Request<Bytes>,
        addresses: &[SocketAddr],
    ) -> io::Result<Response<Bytes>> {
        let status = line(&self.statuses, self.sent.lock().len());
        self.sent.lock().push(Sent { request, addresses: addresses.to_vec(), at: Instant::now() });
        match status {
            Self::BROKEN => Err(io::ErrorKind::ConnectionReset.into()),
            Self::STALL => std::future::pending().await,
            _ => Ok(Response::builder().status(status).body(Bytes::new()).unwrap()),
        }
    }
}
