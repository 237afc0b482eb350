//! An egress proxy that takes every request to one receiver.
//!
//! A fixture's endpoints name a port that was free when it was made. With this, the store needs no
//! editing, and nothing is delivered until the test has looked at what is pending.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    thread,
};

pub struct Tunnel(TcpListener);

impl Tunnel {
    /// Until it is opened, connections wait.
    pub fn closed() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    pub fn open_to(&self, receiver: SocketAddr) {
        let listener = self.0.try_clone().unwrap();
        thread::spawn(move || {
            for sender in listener.incoming().flatten() {
                thread::spawn(move || relay(sender, TcpStream::connect(receiver)?));
            }
        });
    }
}

fn relay(mut sender: TcpStream, mut receiver: TcpStream) -> io::Result<()> {
    let (mut requests, mut replies) = (BufReader::new(sender.try_clone()?), receiver.try_clone()?);
    // The head of the CONNECT request ends with an empty line.
    while requests.skip_until(b'\n')? > 2 {}
    sender.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::spawn(move || io::copy(&mut replies, &mut sender));
    io::copy(&mut requests, &mut receiver)?;
    receiver.shutdown(Shutdown::Both)
}
