//! A place on loopback that the egress guard must keep a server from.

use std::net::TcpListener;

use super::{Install, Server};

pub struct Forbidden {
    listener: TcpListener,
    pub url: String,
}

impl Forbidden {
    pub const ADDRESS: &str = "127.0.0.2";

    /// With a server that may send to the usual receivers, but not here.
    pub fn with_server() -> (Self, Server) {
        let listener = TcpListener::bind((Self::ADDRESS, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = Install::new().start(&["--allow-http", "--egress-allow", "127.0.0.1"]);
        (Self { listener, url }, server)
    }

    pub fn was_called(&self) -> bool {
        self.listener.accept().is_ok()
    }
}
