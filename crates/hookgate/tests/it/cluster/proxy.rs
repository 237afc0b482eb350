//! A TCP proxy in front of PostgreSQL, which fails as networks do.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use url::Url;

pub struct Proxy {
    /// The database's URL, through the proxy.
    pub url: String,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    closed: bool,
    stopped: bool,
    clients: Vec<TcpStream>,
    doomed: Option<&'static str>,
    forgetful: bool,
    drops_listen: bool,
    stalls: Vec<(&'static str, Duration)>,
}

impl Proxy {
    pub fn to(database_url: &str) -> Self {
        let mut url = Url::parse(database_url).unwrap();
        let upstream = url.socket_addrs(|| Some(5432)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        url.set_ip_host(address.ip()).and(url.set_port(Some(address.port()))).unwrap();
        url.set_query(Some("sslmode=disable"));
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.lock().stopped) {
                let (state, server) = (shared.clone(), TcpStream::connect(&upstream[..]));
                thread::spawn(move || relay(&state, &client, &server?));
            }
        });
        Self { url: url.into(), address, state }
    }

    /// Cuts all connections, and takes no new ones.
    pub fn close(&self) {
        self.state.lock().close();
    }

    pub fn open(&self) {
        self.state.lock().closed = false;
    }

    /// From now on a transaction finds no prepared statements, as it may behind a pooler.
    pub fn forget_statements(&self) {
        self.state.lock().forgetful = true;
    }

    /// From now on `LISTEN` succeeds and brings nothing, as it does behind a pooler.
    pub fn drop_listen(&self) {
        self.state.lock().drops_listen = true;
    }

    /// Holds up the next statement that has the words, once for each.
    pub fn stall_once_at(&self, words: &[&'static str], time: Duration) {
        self.state.lock().stalls.extend(words.iter().map(|words| (*words, time)));
    }

    pub fn has_stalled(&self) -> bool {
        self.state.lock().stalls.is_empty()
    }

    /// Closes just as the next transaction with these words commits, so that it never hears that
    /// it did.
    #[track_caller]
    pub fn close_at_commit_of(&self, words: &'static str, cause: impl FnOnce()) {
        self.state.lock().doomed = Some(words);
        cause();
        super::wait_until("the transaction commits", || self.state.lock().closed);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.close();
        self.state.lock().stopped = true;
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn close(&mut self) {
        (self.closed, self.doomed) = (true, None);
        self.clients.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }
}

fn relay(state: &Mutex<State>, mut client: &TcpStream, mut server: &TcpStream) -> io::Result<()> {
    match &mut *state.lock() {
        State { closed: true, .. } => return Ok(()),
        state => state.clients.push(client.try_clone()?),
    }
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut replies, mut back) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || (io::copy(&mut replies, &mut back), back.shutdown(Shutdown::Both)));

    let (mut buffer, mut is_doomed) = (vec![0; 64 << 10], false);
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        if state.lock().forgetful && buffer[..length].ends_with(b"BEGIN READ ONLY\0") {
            buffer[length - 16..length].copy_from_slice(b"DEALLOCATE ALL;\0");
        }
        if state.lock().drops_listen && buffer[..length].ends_with(b"LISTEN hookgate\0") {
            buffer[length - 9..length].copy_from_slice(b"anything\0");
        }
        let text = String::from_utf8_lossy(&buffer[..length]);
        let stall = state.lock().stalls.extract_if(.., |(words, _)| text.contains(*words)).next();
        thread::sleep(stall.map_or(Duration::ZERO, |(_, time)| time));
        is_doomed |= state.lock().doomed.take_if(|words| text.contains(*words)).is_some();
        if is_doomed && text.contains("COMMIT\0") {
            state.lock().close();
        }
        server.write_all(&buffer[..length])?;
    }
    server.shutdown(Shutdown::Write)
}
