//! A scripted receiver on loopback, which keeps what it is sent.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU16, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Value;

use super::{eventually, hmac_hex};

#[derive(Debug, Clone)]
pub struct Seen {
    /// How many came before it.
    pub index: usize,
    pub at: Instant,
    pub method: String,
    /// The path and query.
    pub target: String,
    /// With their names as they were spelled.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The one that its connection was opened with, as DER.
    pub client_certificate: Option<Vec<u8>>,
}

pub enum Answer {
    Status(u16),
    /// A status, header lines that each end in CRLF, and a body.
    Full(u16, String, Vec<u8>),
    /// Nothing, until the sender gives up.
    Hang,
}

pub struct Receiver {
    pub address: SocketAddr,
    pub url: String,
    state: Arc<State>,
}

struct State {
    script: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
    /// Unless 0, it is answered in place of the script.
    status: AtomicU16,
    seen: Mutex<Vec<Seen>>,
    open: AtomicUsize,
    most_open: AtomicUsize,
    stopped: AtomicBool,
}

impl Receiver {
    pub fn answering(status: u16) -> Self {
        Self::scripted(move |_| Answer::Status(status))
    }

    /// The script runs on the connection's own thread, so it may take its time.
    pub fn scripted(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(None, script)
    }

    pub fn start(
        tls: Option<rustls::ServerConfig>,
        script: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let url = format!("{}://{address}/hook", if tls.is_some() { "https" } else { "http" });
        let (status, seen, open, most_open, stopped) = Default::default();
        let state =
            Arc::new(State { script: Box::new(script), status, seen, open, most_open, stopped });
        let (shared, tls) = (state.clone(), tls.map(Arc::new));
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopped.load(SeqCst))
            {
                let (state, tls) = (shared.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => state.serve_tls(tls, stream),
                    None => state.serve(stream, None),
                });
            }
        });
        Self { address, url, state }
    }

    /// From now on, in place of the script.
    pub fn answer(&self, status: u16) {
        self.state.status.store(status, SeqCst);
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.seen.lock().clone()
    }

    pub fn count(&self) -> usize {
        self.state.seen.lock().len()
    }

    /// Waits for at least `count` requests.
    #[track_caller]
    pub fn await_requests(&self, count: usize) -> Vec<Seen> {
        eventually(&format!("{count} requests arrive"), || {
            (self.count() >= count).then(|| self.seen())
        })
    }

    /// The most requests that were ever unanswered at once.
    pub fn most_at_once(&self) -> usize {
        self.state.most_open.load(SeqCst)
    }

    /// Asserts that nothing more comes for a while.
    #[track_caller]
    pub fn stays_at(&self, count: usize) {
        thread::sleep(Duration::from_millis(400));
        assert_eq!(self.count(), count);
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn serve_tls(&self, tls: Arc<rustls::ServerConfig>, mut stream: TcpStream) -> io::Result<()> {
        let mut connection = rustls::ServerConnection::new(tls).unwrap();
        connection.complete_io(&mut stream)?;
        let certificate = connection.peer_certificates().map(|chain| chain[0].to_vec());
        self.serve(rustls::StreamOwned::new(connection, stream), certificate)
    }

    fn serve(&self, stream: impl Read + Write, certificate: Option<Vec<u8>>) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut seen = read_request(&mut stream)?;
            seen.client_certificate = certificate.clone();
            self.most_open.fetch_max(self.open.fetch_add(1, SeqCst) + 1, SeqCst);
            let status = self.status.load(SeqCst);
            {
                let mut all = self.seen.lock();
                seen.index = all.len();
                all.push(seen.clone());
            }
            let answer = if status == 0 { (self.script)(&seen) } else { Answer::Status(status) };
            let reply = match answer {
                Answer::Status(status) => Ok((status, String::new(), Vec::new())),
                Answer::Full(status, headers, body) => Ok((status, headers, body)),
                Answer::Hang => {
                    stream.read_to_end(&mut Vec::new()).and(Err(io::ErrorKind::TimedOut.into()))
                }
            };
            self.open.fetch_sub(1, SeqCst);
            let (status, headers, body) = reply?;
            let head = format!(
                "HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {}\r\n\r\n",
                body.len()
            );
            stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
        }
    }
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Seen> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let headers = request
        .headers
        .iter()
        .map(|header| (header.name.into(), String::from_utf8_lossy(header.value).into()));
    let target = request.path.unwrap_or_default().into();
    let mut seen = Seen {
        index: 0,
        at: Instant::now(),
        method: request.method.unwrap_or_default().into(),
        target,
        headers: headers.collect(),
        body: Vec::new(),
        client_certificate: None,
    };
    seen.body = vec![0; seen.header("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut seen.body)?;
    Ok(seen)
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn delivery_id(&self) -> &str {
        self.header("x-nextpdf-delivery-id").or(self.header("webhook-id")).unwrap()
    }

    /// Checks the `nextpdf` signature, without the code under test.
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let signed =
            [self.header("x-nextpdf-timestamp").unwrap().as_bytes(), b".", &self.body].concat();
        self.header("x-nextpdf-signature") == Some(&format!("sha256={}", hmac_hex(secret, &signed)))
    }
}
