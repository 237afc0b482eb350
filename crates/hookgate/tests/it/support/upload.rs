//! A request written by hand, which can stall, run on for ever or be dropped.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
};

use super::{Api, PATIENCE};

pub struct Upload(TcpStream);

impl Upload {
    pub fn connect(api: &Api) -> Self {
        let stream = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    /// Sends the head of a POST. `framing` is its `Content-Length` or `Transfer-Encoding` line.
    pub fn begin(api: &Api, path: &str, framing: &str) -> Self {
        let mut upload = Self::connect(api);
        let key = &api.key;
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n{framing}\r\n\r\n"
        );
        upload.send(head).unwrap();
        upload
    }

    /// Like [`Self::begin`], and returns once the server is waiting for the body.
    #[track_caller]
    pub fn begin_and_be_awaited(api: &Api, path: &str, framing: &str) -> Self {
        let mut upload = Self::begin(api, path, &format!("Expect: 100-continue\r\n{framing}"));
        assert_eq!(upload.read_through("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
        upload
    }

    /// What the server says, up to and including `end`.
    #[track_caller]
    pub fn read_through(&mut self, end: &str) -> String {
        let (mut said, mut byte) = (Vec::new(), [0]);
        while !said.ends_with(end.as_bytes()) {
            self.0.read_exact(&mut byte).expect("the server closed the connection");
            said.extend(byte);
        }
        String::from_utf8(said).unwrap()
    }

    /// Says that no more will be sent, and goes on listening.
    pub fn close_for_writing(&self) {
        self.0.shutdown(Shutdown::Write).unwrap();
    }

    /// Sends a GET, and reads nothing.
    pub fn ask(api: &Api, path: &str) -> Self {
        let mut upload = Self::connect(api);
        upload.ask_again(api, path);
        upload
    }

    pub fn ask_again(&mut self, api: &Api, path: &str) {
        let key = &api.key;
        let head = format!(
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n"
        );
        self.send(head).unwrap();
    }

    /// Reads one short reply, whose body is a flat JSON object, and leaves the connection open.
    #[track_caller]
    pub fn next_reply(&mut self) -> String {
        self.read_through("}")
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.write_all(bytes.as_ref())
    }

    pub fn has_reply(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        let has_reply = self.0.peek(&mut [0]).is_ok();
        self.0.set_nonblocking(false).unwrap();
        has_reply
    }

    #[track_caller]
    pub fn expect(self, status: u16, words: &str) {
        let reply = self.reply();
        assert!(
            reply.starts_with(&format!("HTTP/1.1 {status}")) && reply.contains(words),
            "{reply}"
        );
    }

    /// All that the server says before it closes the connection.
    #[track_caller]
    pub fn reply(mut self) -> String {
        let mut reply = String::new();
        self.0.read_to_string(&mut reply).expect("the server did not close the connection");
        reply
    }
}
